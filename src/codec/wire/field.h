#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "codec/wire/reader.h"
#include "tensorwire/types/options.h"

namespace tensorwire::detail::codec {

enum class WireType : std::uint8_t { varint, fixed64, bytes, group, end_group, fixed32 };

const char* name_of(WireType type);

struct Field {
  std::uint32_t number;
  WireType type;
  std::uint32_t offset;  // of the tag
  std::uint64_t varint;  // the value, if the type is varint
  Reader value;          // what follows the tag and the length; of a group, all but its end tag

  bool is(std::uint32_t wanted_number, WireType wanted_type) const {
    return number == wanted_number && type == wanted_type;
  }
};

/// How many levels of messages and groups may open inside the outermost message.
inline int depth_allowed(const Limits& limits) { return std::clamp(limits.max_depth, 0, 1000); }

[[gnu::cold]] Error too_deep(std::size_t offset);

/// Why `at` does not start with a varint of at most `max_size` bytes.
[[gnu::cold]] Error bad_varint(const Reader& at, int max_size, const char* what);

/// Replaces `text` with the value of a string field, which must be UTF-8.
Status read_utf8(const Field& field, std::string& text);

Status check_utf8(Field field);

/// Refuses a packed run of values of `width` bytes that ends inside one.
[[gnu::always_inline]] inline Status check_fixed_run(const Field& field, const char* name,
                                                     std::size_t width) {
  const std::size_t size = field.value.size();
  if (size % width == 0) return {};
  return fail(ErrorCode::malformed, field.offset, "expected a multiple of ", width, " bytes in ",
              name, ", found ", size);
}

/// As read_field, for every form that a field can take.
Status read_any_field(Reader& in, Field& field, int depth_left);

/// Reads the common forms: a one-byte tag and a varint or bytes, all in the current slice.
[[gnu::always_inline]] inline bool read_plain_field(Reader& in, Field& field) {
  const Bytes bytes = in.buffered();
  if (bytes.size() < 2) return false;
  const auto tag = static_cast<std::uint32_t>(bytes[0]);
  if ((tag & 0x85) != 0 || tag < 8) return false;

  auto number = static_cast<std::uint64_t>(bytes[1]);
  std::size_t used = 2;
  if (number >= 0x80) [[unlikely]] {
    number &= 0x7f;
    for (std::uint64_t byte = 0x80; byte >= 0x80; ++used) {
      if (used == bytes.size() || used > max_varint32_size) return false;
      byte = static_cast<std::uint64_t>(bytes[used]);
      number |= (byte & 0x7f) << (7 * (used - 1));
    }
  }

  const std::size_t offset = in.offset();
  if ((tag & 2) == 0) {
    field.value = Reader(bytes.subspan(1, used - 1), offset + 1);
  } else {
    if (number > bytes.size() - used) return false;
    field.value = Reader(bytes.subspan(used, number), offset + used);
    used += number;
  }
  field.number = tag >> 3;
  field.type = static_cast<WireType>(tag & 2);
  field.offset = static_cast<std::uint32_t>(offset);
  field.varint = number;
  in.advance(used);
  return true;
}

/// Reads the next field of a message by protobuf's rules. `in` must not be empty.
[[gnu::always_inline]] inline Status read_field(Reader& in, Field& field, int depth_left) {
  if (read_plain_field(in, field)) [[likely]] {
    return {};
  }
  // Only these copies have their address taken, so the caller's can stay in registers.
  Reader rest = in;
  Field found{};
  Status read = read_any_field(rest, found, depth_left);
  in = rest;
  field = found;
  TW_TRY(read);
  return {};
}

/// Calls `use(field)`, which returns a Status, for each field of a message.
template <class Use>
[[gnu::always_inline]] inline Status for_each_field(Reader message, int depth_left, Use use) {
  if (depth_left < 0) [[unlikely]] {
    return too_deep(message.offset());
  }
  while (!message.empty()) {
    Field field;
    TW_TRY(read_field(message, field, depth_left));
    TW_TRY(use(field));
  }
  return {};
}

/// Calls `use(value)`, which returns a Status, for each length-delimited field of this number.
template <class Use>
Status for_each_value(const Reader& message, std::uint32_t number, Use use) {
  return for_each_field(message, depth_allowed({}), [&](const Field& field) {
    return field.is(number, WireType::bytes) ? use(field.value) : Status();
  });
}

}  // namespace tensorwire::detail::codec
