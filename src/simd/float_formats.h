#pragma once

#include <cstddef>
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

/// The bytes in an element of a FloatLayout, or of an integer type.
template <class Format>
inline constexpr std::size_t size_of = sizeof(Format);
template <class Storage, int FractionBits>
inline constexpr std::size_t size_of<FloatLayout<Storage, FractionBits>> = sizeof(Storage);

/// Whether `To` holds every value of the integer type `From` exactly.
template <class From, class To>
inline constexpr bool is_always_exact = 8 * sizeof(From) <= To::fraction_bits + 1;

/// Whether a finite value of the floating format `From` can become infinite in `To`.
template <class From, class To>
inline constexpr bool can_overflow = From::bias > To::bias ||
                                     (From::bias == To::bias &&
                                      From::fraction_bits > To::fraction_bits);

/// The bits of the least `From` that does: halfway from the largest `To` to the next power of two.
template <class From, class To>
inline constexpr std::uint64_t least_overflow = [] {
  const auto power = static_cast<std::uint64_t>(From::bias + To::bias + 1) << From::fraction_bits;
  return power - (From::min_normal >> (To::fraction_bits + 1));
}();

}  // namespace tensorwire::simd
