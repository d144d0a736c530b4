#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/tensor_proto/dialect.h"
#include "codec/wire/writer.h"

// A shape that has sizes and nothing else, as each dialect writes it.
namespace tensorwire::detail::codec {

// Every dtype and padding field has a one-byte tag, and every dtype number takes one byte.
inline constexpr std::size_t small_field_size = 2;

inline bool has_shape_message(const DialectRules& rules) {
  return rules.field(rules.shape_field).role == Role::shape;
}

// Protobuf leaves out a size of 0.
inline std::size_t dim_message_size(std::int64_t size) {
  return size == 0 ? 0 : 1 + varint_size(static_cast<std::uint64_t>(size));
}

inline std::size_t shape_message_size(const Shape& shape) {
  std::size_t total = 0;
  for (const std::int64_t size : shape) total += field_size(dim_field, dim_message_size(size));
  return total;
}

inline std::size_t plain_shape_size(const DialectRules& rules, const Shape& shape) {
  if (has_shape_message(rules)) return field_size(rules.shape_field, shape_message_size(shape));
  std::size_t total = 0;
  for (const std::int64_t size : shape) total += 1 + varint_size(static_cast<std::uint64_t>(size));
  return total;
}

[[gnu::always_inline]] inline std::byte* put_plain_shape(std::byte* out, const DialectRules& rules,
                                                         const Shape& shape) {
  if (!has_shape_message(rules)) {
    for (const std::int64_t size : shape)
      out = put_varint_field(out, rules.shape_field, static_cast<std::uint64_t>(size));
    return out;
  }
  out = put_field_start(out, rules.shape_field, shape_message_size(shape));
  for (const std::int64_t size : shape) {
    out = put_field_start(out, dim_field, dim_message_size(size));
    if (size != 0) out = put_varint_field(out, dim_size_field, static_cast<std::uint64_t>(size));
  }
  return out;
}

}  // namespace tensorwire::detail::codec
