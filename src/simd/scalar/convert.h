#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "simd/float_formats.h"
#include "simd/kernels.h"
#include "simd/unaligned.h"

// Only integer arithmetic rounds here, so the caller's rounding and flush-to-zero modes change
// nothing.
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

/// The bits of the `To` that is nearest to `magnitude`. Clears `exact` if that is another number.
template <class To>
static inline std::uint64_t round_integer(std::uint64_t magnitude, bool& exact) {
  if (magnitude == 0) return 0;
  const int zeros = __builtin_clzll(magnitude);
  const std::uint64_t top = magnitude << zeros;
  // scale_rounded takes 62 bits. Of the two others it only matters whether they are zero.
  const std::uint64_t significand = top >> 2 | ((top & 3) != 0 ? 1 : 0);
  const std::uint64_t rounded =
      (static_cast<std::uint64_t>(To::bias + 62 - zeros) << To::fraction_bits) +
      scale_rounded(significand, To::fraction_bits - 61);
  exact &= top << (To::fraction_bits + 1) == 0 && rounded < To::infinity;
  return rounded < To::infinity ? rounded : To::infinity;
}

/// Whether one of these floats is finite, and would be infinite as a `To`.
template <class From, class To>
static inline bool any_overflows(const std::byte* in, std::size_t count) {
  using Bits = typename From::Bits;
  constexpr auto least = static_cast<Bits>(least_overflow<From, To>);
  constexpr auto infinity = static_cast<Bits>(From::infinity);
  // Each difference has its top bit set where it is negative. Compilers make vectors of this.
  Bits found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto magnitude = static_cast<Bits>(load<Bits>(in + i * sizeof(Bits)) & (From::sign - 1));
    found |= static_cast<Bits>((magnitude - infinity) & ~(magnitude - least));
  }
  return (found & From::sign) != 0;
}

template <class From, class To>
static inline bool to_floats(const std::byte* in, std::size_t count, std::byte* out) {
  bool held = true;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t result = 0;
    if constexpr (std::is_integral_v<From>) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number, and its sign is wanted.
      const auto bits = static_cast<std::uint64_t>(load<From>(in + i * sizeof(From)));
      const bool negative = std::is_signed_v<From> && bits >> 63 != 0;
      result = (negative ? To::sign : 0) | round_integer<To>(negative ? 0 - bits : bits, held);
    } else {
      const std::uint64_t bits = load<typename From::Bits>(in + i * size_of<From>);
      const std::uint64_t magnitude = convert_magnitude<From, To>(bits & ~From::sign);
      held &= magnitude != To::infinity || (bits & ~From::sign) == From::infinity;
      result = (bits >> (From::width - 1)) << (To::width - 1) | magnitude;
    }
    store(out + i * size_of<To>, static_cast<typename To::Bits>(result));
  }
  return held;
}

template <class From, class To>
static inline bool resize_integers(const std::byte* in, std::size_t count, std::byte* out,
                                   std::uint64_t low, std::uint64_t span) {
  using Unsigned = std::make_unsigned_t<From>;
  Unsigned offsets = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = load<From>(in + i * sizeof(From));
    offsets |= static_cast<Unsigned>(static_cast<Unsigned>(value) - static_cast<Unsigned>(low));
    store(out + i * sizeof(To), static_cast<To>(value));
  }
  return offsets <= span;
}

/// The whole number that is nearest to `value`, and even on a tie. Every step is exact.
static inline double nearest_whole(double value) {
  if (!(__builtin_fabs(value) < 0x1p52)) return value;
  const auto whole = static_cast<std::int64_t>(value);
  const double rest = __builtin_fabs(value - static_cast<double>(whole));
  const bool goes_on = rest > 0.5 || (rest == 0.5 && whole % 2 != 0);
  return static_cast<double>(whole + (goes_on ? (value < 0 ? -1 : 1) : 0));
}

static inline bool round_floats(const std::byte* in, std::size_t count, std::byte* out, float low,
                                float high) {
  bool held = true;
  for (std::size_t i = 0; i < count; ++i) {
    const double whole = nearest_whole(load<float>(in + 4 * i));
    const double kept = whole >= high ? high : whole >= low ? whole : low;
    held &= kept == whole;
    store(out + 4 * i, static_cast<std::int32_t>(kept));
  }
  return held;
}

static inline void widen_float8(const std::byte* in, std::size_t count, std::byte* out,
                                const Float8Widening& widening) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto byte = static_cast<unsigned>(in[i]);
    const unsigned index = Float8Widening::correction_index(byte);
    const unsigned high = widening.correction_high[index] + (byte & 0x80);
    store(out + 2 * i, static_cast<std::uint16_t>((byte & 0x7f) * widening.scale + widening.bias +
                                                  widening.correction_low[index] + (high << 8)));
  }
}

}  // namespace tensorwire::simd::scalar
