#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "codec/wire/field.h"

// Each put_ function writes at `out`, where the caller has made room, and returns the end.
namespace tensorwire::detail::codec {

constexpr std::size_t varint_size(std::uint64_t value) {
  if (value < 0x80) return 1;  // as nearly every tag and length of a header is
  return (static_cast<std::size_t>(std::bit_width(value)) + 6) / 7;
}

constexpr std::size_t tag_size(std::uint32_t number) {
  return varint_size(std::uint64_t{number} << 3);
}

/// The size of a length-delimited field that holds `size` bytes.
constexpr std::size_t field_size(std::uint32_t number, std::size_t size) {
  return tag_size(number) + varint_size(size) + size;
}

/// Writes exactly `width` bytes, which may be more than the value needs.
inline std::byte* put_varint(std::byte* out, std::uint64_t value, std::size_t width) {
  for (; width > 1; --width, value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
  *out++ = static_cast<std::byte>(value);
  return out;
}

inline std::byte* put_varint(std::byte* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::byte>(value | 0x80);
  *out++ = static_cast<std::byte>(value);
  return out;
}

inline std::byte* put_tag(std::byte* out, std::uint32_t number, WireType type) {
  return put_varint(out, std::uint64_t{number} << 3 | static_cast<std::uint64_t>(type));
}

inline std::byte* put_varint_field(std::byte* out, std::uint32_t number, std::uint64_t value) {
  return put_varint(put_tag(out, number, WireType::varint), value);
}

/// Writes what comes before the `size` bytes of a length-delimited field.
inline std::byte* put_field_start(std::byte* out, std::uint32_t number, std::size_t size) {
  return put_varint(put_tag(out, number, WireType::bytes), size);
}

inline std::byte* put_bytes_field(std::byte* out, std::uint32_t number, std::string_view bytes) {
  return std::ranges::copy(bytes_of(bytes), put_field_start(out, number, bytes.size())).out;
}

inline void append_tag_and_varint(std::string& out, std::uint32_t number, WireType type,
                                  std::uint64_t value) {
  std::array<std::byte, max_varint32_size + max_varint_size> bytes{};
  const std::byte* const end = put_varint(put_tag(bytes.data(), number, type), value);
  out.append(reinterpret_cast<const char*>(bytes.data()),
             static_cast<std::size_t>(end - bytes.data()));
}

inline void append_varint_field(std::string& out, std::uint32_t number, std::uint64_t value) {
  append_tag_and_varint(out, number, WireType::varint, value);
}

inline void append_bytes_field(std::string& out, std::uint32_t number, std::string_view bytes) {
  append_tag_and_varint(out, number, WireType::bytes, bytes.size());
  out += bytes;
}

}  // namespace tensorwire::detail::codec
