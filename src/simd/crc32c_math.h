#pragma once

#include <cstddef>
#include <cstdint>

// A CRC is a polynomial in x, modulo CRC-32C's own, with x^0 in its top bit. It is linear: the CRC
// of two pieces is that of the second, plus that of the first times x for each bit of the second.
// So pieces can be summed side by side, and joined with constants that are made here.
namespace tensorwire::simd {

inline constexpr std::uint32_t crc32c_polynomial = 0x82f63b78;

static constexpr std::uint32_t crc_times_x(std::uint32_t crc, std::size_t times,
                                           std::uint32_t polynomial = crc32c_polynomial) {
  for (; times != 0; --times) crc = crc >> 1 ^ (crc & 1) * polynomial;
  return crc;
}

static constexpr std::uint32_t crc_power_of_x(std::size_t exponent,
                                              std::uint32_t polynomial = crc32c_polynomial) {
  return crc_times_x(0x80000000, exponent, polynomial);
}

static constexpr std::uint32_t crc_product(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1, b = crc_times_x(b, 1)) product ^= (a >> 31) * b;
  return product;
}

/// A CRC moves past `(i + 1) * Step` bytes when its carry-less product with `factors[i]` is summed
/// as a 64-bit word. Those two steps multiply by x^33 themselves.
template <std::size_t Step, std::size_t Count>
struct CrcShifts {
  consteval CrcShifts() {
    const std::uint32_t step = crc_power_of_x(8 * Step);
    factors[0] = crc_power_of_x(8 * Step - 33);
    for (std::size_t i = 1; i < Count; ++i) factors[i] = crc_product(factors[i - 1], step);
  }

  std::uint32_t factors[Count]{};
};

}  // namespace tensorwire::simd
