#include "message/find/probe.h"

#include <algorithm>

namespace tensorwire::detail::message {
namespace {

bool probe(const TypePlan& type, Bytes message, int levels);

[[gnu::always_inline]] inline bool probe_entry(const TypePlan& value_type, Bytes entry,
                                               int levels) {
  for (Reader in(entry); !in.empty();) {
    Field field;
    if (!read_plain_field(in, field)) return false;
    if (field.is(2, WireType::bytes) && !probe(value_type, field.value.buffered(), levels)) {
      return false;
    }
  }
  return true;
}

bool probe(const TypePlan& type, Bytes message, int levels) {
  if (levels < 0) return false;
  for (Reader in(message); !in.empty();) {
    Field field;
    if (!read_plain_field(in, field)) return false;
    const Route* const route = type.low_routes[field.number];
    if (route == nullptr || route->target == nullptr || field.type != WireType::bytes) continue;
    const TypePlan& inner = *route->target;
    if (inner.has_values()) return false;
    const Bytes value = field.value.buffered();
    const bool free = route->kind == Route::Kind::map
                          ? levels > 0 && probe_entry(inner, value, levels - 2)
                          : probe(inner, value, levels - 1);
    if (!free) return false;
  }
  return true;
}

}  // namespace

bool is_free_of_tensors(const TypePlan& type, const Reader& message, int depth_left) {
  constexpr int deepest = 6;
  const Bytes bytes = message.buffered();
  return !type.has_values() && bytes.size() == message.size() &&
         probe(type, bytes, std::min(depth_left, deepest));
}

}  // namespace tensorwire::detail::message
