#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "codec/wire/writer.h"

// One number as a field of any number type holds it.
namespace tensorwire::detail::message {

/// A value of 32 bits gives one of 32 bits.
constexpr std::uint64_t to_zigzag(std::int64_t value) {
  return static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
}

constexpr std::int64_t from_zigzag(std::uint64_t bits) {
  return static_cast<std::int64_t>(bits >> 1 ^ (0 - (bits & 1)));
}

/// Writes a varint, or the low 4 or 8 bytes, and returns the end.
inline std::byte* put_number(std::byte* out, WireType type, std::uint64_t bits) {
  if (type == WireType::varint) return put_varint(out, bits);
  return std::copy_n(reinterpret_cast<const std::byte*>(&bits), type == WireType::fixed32 ? 4 : 8,
                     out);
}

}  // namespace tensorwire::detail::message
