#include "message/edit/stub.h"

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>

#include "codec/wire/writer.h"
#include "core/text.h"

namespace tensorwire::detail::message {
namespace {

// A mark in raw bytes is this prefix, the id and the number. The prefix is no valid length, which
// is what the bytes of a string tensor start with. Fifteen bytes fit inside a std::string.
constexpr std::string_view mark_prefix = "\xff\xff\xff\xff\xff";
constexpr std::size_t parse_id_size = 6;
constexpr std::size_t raw_mark_size = mark_prefix.size() + parse_id_size + sizeof(Mark::number);

// A mark in a segment has the id as its begin, with this bit set, and the number as its end.
constexpr std::uint32_t segment_field = 3;
constexpr std::uint64_t segment_mark_bit = std::uint64_t{1} << (8 * parse_id_size);

bool marks_with_segment(const DialectRules& rules) {
  return rules.field(segment_field).role == Role::segment;
}

bool locates_values(Role role) {
  return role == Role::external_entry || role == Role::data_location;
}

// Calls `use(field, whole)`, where `whole` has the tag too.
template <class Use>
Status for_each_whole_field(Reader in, int depth_left, Use use) {
  while (!in.empty()) {
    const Reader start = in;
    Field field;
    TW_TRY(read_field(in, field, depth_left));
    TW_TRY(use(field, start.first(in.offset() - start.offset())));
  }
  return {};
}

// A field of the wrong wire type is as unknown as any other.
Role role_of(const Field& field, const DialectRules& rules) {
  const FieldRule& rule = rules.field(field.number);
  return rule.accepts(field.type) ? rule.role : Role::unknown;
}

// Calls `use(field, role, whole)`.
template <class Use>
Status for_each_tensor_field(const WireTensor& wire, Use use) {
  for (const Reader& piece : wire.pieces) {
    TW_TRY(
        for_each_whole_field(piece, wire.depth_left, [&](const Field& field, const Reader& whole) {
          return use(field, role_of(field, *wire.rules), whole);
        }));
  }
  return {};
}

// Appends a shape message's fields, with each dim given the next of `sizes`.
Status append_resized(const Reader& shape, int depth_left, const std::int64_t*& sizes,
                      std::string& out) {
  return for_each_whole_field(
      shape, depth_left, [&](const Field& field, const Reader& whole) -> Status {
        if (!field.is(dim_field, WireType::bytes)) {
          whole.append_to(out);
          return {};
        }
        std::string dim;
        if (const auto size = static_cast<std::uint64_t>(*sizes++); size != 0) {
          append_varint_field(dim, dim_size_field, size);
        }
        TW_TRY(for_each_whole_field(field.value, depth_left - 1,
                                    [&](const Field& part, const Reader& bytes) {
                                      if (!part.is(dim_size_field, WireType::varint))
                                        bytes.append_to(dim);
                                      return Status();
                                    }));
        append_bytes_field(out, dim_field, dim);
        return {};
      });
}

}  // namespace

std::uint64_t new_parse_id() {
  // Starting from the clock keeps a stub that another process wrote from passing for one of ours.
  static std::atomic<std::uint64_t> next =
      static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
  return next.fetch_add(1, std::memory_order_relaxed) % segment_mark_bit;
}

bool stub_keeps(const Plan& plan, const Field& field) {
  const Role role = role_of(field, plan.rules());
  return role < Role::varints && !(plan.external && locates_values(role));
}

void append_mark(const Plan& plan, Mark mark, std::string& stub) {
  const DialectRules& rules = plan.rules();
  std::array<std::byte, largest_mark> bytes{};
  std::byte* at = bytes.data();
  if (plan.dtype != plan.wire_dtype) {
    at = put_varint_field(at, rules.dtype_field, rules.type_of(plan.dtype).number);
  }
  if (marks_with_segment(rules)) {
    const std::uint64_t begin = mark.parse_id | segment_mark_bit;
    at = put_field_start(at, segment_field, 2 + varint_size(begin) + varint_size(mark.number));
    at = put_varint_field(put_varint_field(at, 1, begin), 2, mark.number);
  } else {
    // One more byte, if the mark would be just the size of the values.
    const std::size_t size = raw_mark_size + (plan.decoded_bytes == raw_mark_size ? 1 : 0);
    at = put_field_start(at, rules.raw_field, size);
    std::memcpy(at, mark_prefix.data(), mark_prefix.size());
    std::memcpy(at + mark_prefix.size(), &mark.parse_id, parse_id_size);
    std::memcpy(at + mark_prefix.size() + parse_id_size, &mark.number, sizeof mark.number);
    at += size;
  }
  stub += as_chars(Bytes(bytes.data(), at));
}

std::optional<Mark> mark_of(const WireTensor& wire, const Scan& scan) {
  Mark mark{};
  if (scan.segmented) {
    // The scan has read these fields already, so this cannot fail.
    static_cast<void>(wire.for_each_field([&](const Field& field) {
      if (!field.is(segment_field, WireType::bytes)) return Status();
      return for_each_field(field.value, wire.depth_left - 1, [&](const Field& part) {
        if (part.is(1, WireType::varint)) mark.parse_id = part.varint ^ segment_mark_bit;
        if (part.is(2, WireType::varint)) mark.number = static_cast<std::uint32_t>(part.varint);
        return Status();
      });
    }));
    return mark.parse_id != 0 && mark.parse_id < segment_mark_bit ? std::optional(mark)
                                                                  : std::nullopt;
  }
  if (marks_with_segment(*wire.rules) || !scan.has(wire.rules->raw_field)) return std::nullopt;
  const std::string_view raw = as_chars(scan.runs[wire.rules->raw_field].first.buffered());
  if (raw.size() - raw_mark_size > 1 || !raw.starts_with(mark_prefix)) return std::nullopt;
  std::memcpy(&mark.parse_id, &raw[mark_prefix.size()], parse_id_size);
  std::memcpy(&mark.number, &raw[mark_prefix.size() + parse_id_size], sizeof mark.number);
  return mark;
}

Result<std::string> without_mark(const WireTensor& wire) {
  const std::uint32_t marked =
      marks_with_segment(*wire.rules) ? segment_field : wire.rules->raw_field;
  std::string fields;
  TW_TRY(for_each_tensor_field(wire, [&](const Field& field, Role, const Reader& whole) {
    if (!field.is(marked, WireType::bytes)) whole.append_to(fields);
    return Status();
  }));
  return fields;
}

bool has_values(const DialectRules& rules, const Scan& scan, bool is_marked) {
  std::uint32_t fields = scan.seen & ~(1U << rules.name_field);
  if (is_marked && !marks_with_segment(rules)) fields &= ~(1U << rules.raw_field);
  return fields != 0 || scan.external;
}

Result<KeptFields> fields_to_keep(const WireTensor& old, const Scan& scan, const Shape& shape,
                                  const ValueWriter& payload, bool as_parsed) {
  KeptFields kept;
  const bool nested_shape = old.rules->field(old.rules->shape_field).role == Role::shape;
  const bool same_rank = shape.rank() == payload.shape().rank();
  const std::int64_t* sizes = payload.shape().data();
  std::optional<std::string> shape_message;

  TW_TRY(for_each_tensor_field(old, [&](const Field& field, Role role, const Reader& whole) {
    if (role == Role::shape && same_rank) {
      if (!shape_message) shape_message.emplace();
      return append_resized(field.value, old.depth_left - 1, sizes, *shape_message);
    }
    if (role == Role::name || role == Role::extra || (locates_values(role) && !scan.external)) {
      whole.append_to(field.number < payload.field() ? kept.before : kept.after);
    } else if (role == Role::unknown) {
      whole.append_to(kept.after);
    }
    return Status();
  }));

  if (nested_shape && (shape_message || as_parsed)) kept.shape.emplace();
  if (shape_message) append_bytes_field(*kept.shape, old.rules->shape_field, *shape_message);
  return kept;
}

}  // namespace tensorwire::detail::message
