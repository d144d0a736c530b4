#pragma once

#include <cstdint>

namespace tensorwire::simd {

/// The layout of a binary floating-point number, which kernels handle as its bits.
template <class Storage, int FractionBits>
struct FloatLayout {
  using Bits = Storage;
  static constexpr int width = 8 * sizeof(Bits);
  static constexpr int fraction_bits = FractionBits;
  static constexpr int bias = (1 << (width - fraction_bits - 2)) - 1;
  static constexpr std::uint64_t sign = std::uint64_t{1} << (width - 1);
  static constexpr std::uint64_t min_normal = std::uint64_t{1} << fraction_bits;
  static constexpr std::uint64_t infinity = sign - min_normal;
  static constexpr std::uint64_t quiet = min_normal >> 1;
};

using Float16 = FloatLayout<std::uint16_t, 10>;
using Bfloat16 = FloatLayout<std::uint16_t, 7>;
using Float32 = FloatLayout<std::uint32_t, 23>;
using Float64 = FloatLayout<std::uint64_t, 52>;

}  // namespace tensorwire::simd
