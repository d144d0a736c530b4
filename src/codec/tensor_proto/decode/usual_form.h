#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/tensor_proto/dialect.h"
#include "tensorwire/types/shape.h"

// Nearly every tensor is written the same way: its dtype, a shape of plain sizes, one run of
// values, and nothing else. Knowing that form by its bytes takes a fifth of the work of a scan.
//
//   08 01  12 08 [12 02 08 04] [12 02 08 04]  2a 40 ...
//   float  shape  size 4        size 4        float_val, 64 bytes
//
// Nothing here reports an error: whatever is not in this form is left to the scan.
namespace tensorwire::detail::codec {

struct UsualForm {
  static constexpr std::uint32_t shape_offset = 2;
  static constexpr std::size_t max_rank = 8;  // all that a Shape holds without allocating

  std::uint32_t dtype_number;
  std::uint32_t field;
  std::uint32_t field_offset;
  std::size_t count;  // elements in the shape
  Bytes values;       // not empty
};

/// Reads a varint that ends before `end` and within four bytes.
[[gnu::always_inline]] inline bool read_small_varint(const std::byte*& at, const std::byte* end,
                                                     std::size_t& value) {
  if (at == end) return false;
  value = static_cast<std::size_t>(*at++);
  if (value < 0x80) [[likely]]
    return true;
  value &= 0x7f;
  for (int shift = 7; shift < 28 && at != end; shift += 7) {
    const auto byte = static_cast<std::size_t>(*at++);
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

/// Appends to `shape`, whether or not `wire` turns out to be in the usual form.
[[gnu::always_inline]] inline bool read_usual_form(Bytes wire, const DialectRules& rules,
                                                   int depth_left, UsualForm& form, Shape& shape) {
  constexpr std::byte varint_1{0x08};
  constexpr std::byte message_2{0x12};
  constexpr std::size_t header_size = 4;
  if (wire.size() <= header_size || wire[0] != varint_1 || wire[2] != message_2) return false;
  form.dtype_number = static_cast<std::uint32_t>(wire[1]);
  const auto shape_size = static_cast<std::size_t>(wire[3]);
  if (((form.dtype_number | shape_size) & 0x80) != 0 || shape_size >= wire.size() - header_size ||
      rules.dtype_field != 1 || depth_left < 2) {
    return false;
  }

  const std::byte* at = wire.data() + header_size;
  const std::byte* const shape_end = at + shape_size;
  std::int64_t count = 1;
  while (at != shape_end) {
    if (shape_end - at < 4 || shape.rank() == UsualForm::max_rank || at[0] != message_2 ||
        at[2] != varint_1)
      return false;
    const auto dim_length = static_cast<std::ptrdiff_t>(at[1]);
    const std::byte* const dim = at + 2;
    at += 3;
    std::size_t size = 0;
    if (!read_small_varint(at, shape_end, size) || at - dim != dim_length ||
        __builtin_mul_overflow(count, static_cast<std::int64_t>(size), &count)) {
      return false;
    }
    shape.push_back(static_cast<std::int64_t>(size));
  }
  form.count = static_cast<std::size_t>(count);
  form.field_offset = static_cast<std::uint32_t>(header_size + shape_size);

  const std::byte* const end = wire.data() + wire.size();
  std::size_t tag = 0;
  std::size_t size = 0;
  if (!read_small_varint(at, end, tag) || !read_small_varint(at, end, size)) return false;
  form.field = static_cast<std::uint32_t>(tag >> 3);
  form.values = {at, end};
  return (tag & 7) == static_cast<std::size_t>(WireType::bytes) && size != 0 &&
         size == form.values.size();
}

}  // namespace tensorwire::detail::codec
