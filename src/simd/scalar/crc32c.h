#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/crc32c_math.h"
#include "simd/unaligned.h"

namespace tensorwire::simd::scalar {

struct Crc32cTable {
  constexpr Crc32cTable() {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (auto& after_zeros : remainders) after_zeros[byte] = crc = crc_times_x(crc, 8);
    }
  }

  /// By the count of bytes that follow, and the byte.
  std::uint32_t remainders[8][256]{};
};

static inline std::uint32_t crc32c(std::uint32_t crc, const std::byte* in, std::size_t size) {
  static constexpr Crc32cTable table;
  crc = ~crc;
  for (; size >= 8; size -= 8, in += 8) {
    const std::uint64_t word = load<std::uint64_t>(in) ^ crc;
    crc = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) crc ^= table.remainders[7 - i][word >> (8 * i) & 0xff];
  }
  for (std::size_t i = 0; i < size; ++i) {
    crc = crc >> 8 ^ table.remainders[0][(crc ^ static_cast<std::uint32_t>(in[i])) & 0xff];
  }
  return ~crc;
}

}  // namespace tensorwire::simd::scalar
