#include "message/diagnose.h"

#include <map>
#include <string>

#include "codec/tensor_proto/decode/scan.h"
#include "message/map_key.h"

namespace tensorwire::detail::message {
namespace {

Status check_packed(const Field& field, const FieldDescriptor& declared) {
  const WireType type = wire_type_of(declared);
  std::size_t count = 0;
  if (type == WireType::varint) return count_varints(field.value, count);
  return check_fixed_run(field, "a packed field", type == WireType::fixed32 ? 4 : 8);
}

MapKey key_of(const Reader& entry, const FieldDescriptor& type, int depth_left) {
  MapKey key{};
  // The entry may be what is malformed; then the key is what came before the fault.
  static_cast<void>(for_each_field(entry, depth_left, [&](const Field& field) {
    if (field.is(1, wire_type_of(type))) key.value = field.value;
    return Status();
  }));
  return key;
}

// On an error, `path` is where it is, relative to this message.
Status find_fault(const Reader& message, const Descriptor& type, int depth_left,
                  std::string& path) {
  std::map<std::uint32_t, std::size_t> counts;
  return for_each_field(message, depth_left, [&](const Field& field) -> Status {
    const FieldDescriptor* declared = type.FindFieldByNumber(static_cast<int>(field.number));
    if (declared == nullptr) return {};
    const bool packed = declared->is_packable() && field.type == WireType::bytes;
    if (!packed && field.type != wire_type_of(*declared)) return {};

    const std::size_t index = counts[field.number]++;
    const Descriptor* inner = declared->message_type();
    Status checked = packed             ? check_packed(field, *declared)
                     : inner != nullptr ? find_fault(field.value, *inner, depth_left - 1, path)
                     : must_be_utf8(*declared) ? check_utf8(field)
                                               : Status();
    if (checked || type.map_key() != nullptr) return checked;

    std::string step(declared->name());
    if (declared->is_map()) {
      key_of(field.value, *inner->map_key(), depth_left - 1).append_to(step, *inner->map_key());
    } else if (declared->is_repeated() && !packed) {
      step += '[' + std::to_string(index) + ']';
    }
    path = path.empty() ? step : step + '.' + path;
    return checked;
  });
}

}  // namespace

Status diagnose(const Reader& message, const Descriptor& type, int depth_left) {
  std::string path;
  Status checked = find_fault(message, type, depth_left, path);
  if (checked || path.empty()) return checked;
  return in_context(path, std::move(checked).error());
}

}  // namespace tensorwire::detail::message
