#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/crc32c_math.h"
#include "simd/unaligned.h"

// CRC-32C by the CPU's instruction. `Cpu::add(crc, value)` is that, for each unsigned type.
namespace tensorwire::simd {

template <class Cpu>
[[gnu::always_inline]] static inline std::uint32_t crc_in_one_stream(std::uint32_t crc,
                                                                     const std::byte* in,
                                                                     std::size_t size) {
  for (; size >= 8; size -= 8, in += 8) crc = Cpu::add(crc, load<std::uint64_t>(in));
  if (size == 0) return crc;
  if ((size & 4) != 0) crc = Cpu::add(crc, load<std::uint32_t>(in));
  if ((size & 2) != 0) crc = Cpu::add(crc, load<std::uint16_t>(in + (size & 4)));
  if ((size & 1) != 0) crc = Cpu::add(crc, load<std::uint8_t>(in + (size & 6)));
  return crc;
}

// Among every fourth bit, no sum of an ordinary product carries as far as the next such bit.
static inline std::uint64_t carryless_product(std::uint64_t a, std::uint64_t b) {
  constexpr std::uint64_t fourth = 0x1111111111111111;
  std::uint64_t product = 0;
#pragma GCC unroll 4
  for (unsigned bit = 0; bit < 4; ++bit) {
    std::uint64_t sums = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) sums ^= (a & fourth << i) * (b & fourth << (bit - i) % 4);
    product |= sums & fourth << bit;
  }
  return product;
}

/// The instruction takes three cycles and can start in every one, so this sums three pieces at
/// once.
template <class Cpu>
static std::uint32_t crc32c_in_three_streams(std::uint32_t crc, const std::byte* in,
                                             std::size_t size) {
  constexpr std::size_t step = 16;
  constexpr std::size_t most_steps = 256;
  constexpr std::size_t worth_joining = 12 * step;
  static constexpr CrcShifts<step, 2 * most_steps> shifts;
  crc = ~crc;
  while (size >= worth_joining) {
    const std::size_t steps = size / (3 * step) < most_steps ? size / (3 * step) : most_steps;
    const std::size_t piece = steps * step;
    std::uint32_t second = 0;
    std::uint32_t third = 0;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < piece; i += 8) {
      crc = Cpu::add(crc, load<std::uint64_t>(in + i));
      second = Cpu::add(second, load<std::uint64_t>(in + piece + i));
      third = Cpu::add(third, load<std::uint64_t>(in + 2 * piece + i));
    }
    crc = third ^ Cpu::add(0, carryless_product(crc, shifts.factors[2 * steps - 1]) ^
                                  carryless_product(second, shifts.factors[steps - 1]));
    in += 3 * piece;
    size -= 3 * piece;
  }
  return ~crc_in_one_stream<Cpu>(crc, in, size);
}

}  // namespace tensorwire::simd
