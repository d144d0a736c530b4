#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/float_formats.h"
#include "simd/unaligned.h"

// Integer arithmetic only, so the caller's rounding and flush-to-zero modes change nothing.
namespace tensorwire::simd::scalar {

/// `value` times two to the power `shift`, rounded to nearest even. `value` is below 2^62.
static inline std::uint64_t scale_rounded(std::uint64_t value, int shift) {
  if (shift >= 0) return value << shift;
  if (shift < -63) return 0;
  const int dropped = -shift;
  const std::uint64_t below_half = (std::uint64_t{1} << (dropped - 1)) - 1;
  return (value + below_half + ((value >> dropped) & 1)) >> dropped;
}

template <class From, class To>
static inline std::uint64_t convert_magnitude(std::uint64_t bits) {
  constexpr int gained = To::fraction_bits - From::fraction_bits;
  std::uint64_t significand = bits & (From::min_normal - 1);
  if (bits >= From::infinity) {
    if (significand == 0) return To::infinity;
    const std::uint64_t payload =
        (significand << (63 - From::fraction_bits)) >> (63 - To::fraction_bits);
    return To::infinity | To::quiet | payload;
  }
  if (bits == 0) return 0;

  int exponent = static_cast<int>(bits >> From::fraction_bits);
  if (exponent == 0) {
    const int leading_zeros = __builtin_clzll(significand) - (63 - From::fraction_bits);
    significand <<= leading_zeros;
    exponent = 1 - leading_zeros;
  }
  significand |= From::min_normal;
  exponent += To::bias - From::bias;
  if (exponent < 1) return scale_rounded(significand, gained + exponent - 1);

  // The leading 1 adds one to the exponent, and so does a carry out of the rounded fraction.
  const std::uint64_t rounded = (static_cast<std::uint64_t>(exponent - 1) << To::fraction_bits) +
                                scale_rounded(significand, gained);
  return rounded < To::infinity ? rounded : To::infinity;
}

template <class From, class To>
static inline void convert_floats(const std::byte* in, std::size_t count, std::byte* out) {
  using FromBits = typename From::Bits;
  using ToBits = typename To::Bits;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = load<FromBits>(in + i * sizeof(FromBits));
    const std::uint64_t sign = (bits >> (From::width - 1)) << (To::width - 1);
    const std::uint64_t magnitude = convert_magnitude<From, To>(bits & ~From::sign);
    store(out + i * sizeof(ToBits), static_cast<ToBits>(sign | magnitude));
  }
}

}  // namespace tensorwire::simd::scalar
