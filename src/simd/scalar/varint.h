#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/kernels.h"
#include "simd/unaligned.h"

namespace tensorwire::simd::scalar {

inline constexpr std::size_t max_varint_size = 10;

/// Returns the varint's length, or 0 if it is cut off or too long.
static inline std::size_t read_varint(const std::byte* in, std::size_t size, std::uint64_t& value) {
  const std::size_t limit = size < max_varint_size ? size : max_varint_size;
  value = 0;
  for (std::size_t i = 0; i < limit; ++i) {
    const auto byte = static_cast<std::uint64_t>(in[i]);
    value |= (byte & 0x7f) << (7 * i);
    if (byte < 0x80) return i + 1;
  }
  return 0;
}

/// Whether a value of an int32 field fits T.
template <class T>
[[gnu::always_inline]] static inline bool int32_fits(std::uint64_t value) {
  constexpr std::uint32_t half = 1U << (8 * sizeof(T) - 1);
  return static_cast<std::uint32_t>(value) + half < 3 * half;
}

template <class T, bool Fitting = false>
static inline Progress decode_varints(const std::byte* in, std::size_t size, std::byte* out,
                                      std::size_t capacity) {
  Progress done{0, 0};
  for (; done.values < capacity; ++done.values) {
    std::uint64_t value = 0;
    const std::size_t length = read_varint(in + done.bytes, size - done.bytes, value);
    if (length == 0) break;
    if constexpr (Fitting) {
      if (!int32_fits<T>(value)) break;
    }
    store(out + done.values * sizeof(T), static_cast<T>(value));
    done.bytes += length;
  }
  return done;
}

static inline Progress count_varints(const std::byte* in, std::size_t size) {
  Progress done{0, 0};
  for (std::size_t i = 0; i < size && i - done.bytes < max_varint_size; ++i) {
    if (static_cast<unsigned>(in[i]) < 0x80) done = {i + 1, done.values + 1};
  }
  return done;
}

static inline std::size_t find_wide_varint(const std::byte* in, std::size_t size, unsigned bits) {
  std::size_t at = 0;
  std::uint64_t value = 0;
  while (const std::size_t length = read_varint(in + at, size - at, value)) {
    if (!fits_either_way(value, bits)) return at;
    at += length;
  }
  return size;
}

/// Element `index` as it goes on the wire: extended to 64 bits by its own signedness.
template <class T>
static inline std::uint64_t wire_value(const std::byte* in, std::size_t index) {
  return static_cast<std::uint64_t>(load<T>(in + index * sizeof(T)));
}

// A varint holds 7 bits a byte, and 9/64 is close enough to 1/7 for up to 64 bits.
static inline std::size_t varint_size(std::uint64_t value) {
  const auto top_bit = static_cast<std::size_t>(63 ^ __builtin_clzll(value | 1));
  return (top_bit * 9 + 73) / 64;
}

template <class T>
static inline std::size_t varints_size(const std::byte* in, std::size_t count) {
  std::size_t size = 0;
  for (std::size_t i = 0; i < count; ++i) size += varint_size(wire_value<T>(in, i));
  return size;
}

template <class T>
static inline std::size_t encode_varints(const std::byte* in, std::size_t count, std::byte* out,
                                         std::size_t /*room*/) {
  std::size_t size = 0;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t value = wire_value<T>(in, i);
    for (; value >= 0x80; value >>= 7) out[size++] = static_cast<std::byte>(value | 0x80);
    out[size++] = static_cast<std::byte>(value);
  }
  return size;
}

}  // namespace tensorwire::simd::scalar
