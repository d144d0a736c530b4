#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorwire::simd::scalar {

struct Crc32cTable {
  constexpr Crc32cTable() {
    constexpr std::uint32_t reflected_polynomial = 0x82f63b78;
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * reflected_polynomial;
      remainders[byte] = crc;
    }
  }

  std::uint32_t remainders[256]{};
};

static inline std::uint32_t crc32c(std::uint32_t crc, const std::byte* in, std::size_t size) {
  static constexpr Crc32cTable table;
  crc = ~crc;
  for (std::size_t i = 0; i < size; ++i) {
    crc = crc >> 8 ^ table.remainders[(crc ^ static_cast<std::uint32_t>(in[i])) & 0xff];
  }
  return ~crc;
}

}  // namespace tensorwire::simd::scalar
