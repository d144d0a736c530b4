#include <array>
#include <cfenv>
#include <cmath>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

/// A format as IEEE 754 defines it. The reference below works from values, not from bit tricks.
struct Format {
  std::size_t index;
  std::size_t size;
  int fraction_bits;
  int bias;

  [[nodiscard]] std::uint64_t sign() const { return std::uint64_t{1} << (8 * size - 1); }
  [[nodiscard]] std::uint64_t one_exponent() const { return std::uint64_t{1} << fraction_bits; }
  [[nodiscard]] std::uint64_t infinity() const { return sign() - one_exponent(); }

  /// The value of positive bits. Infinity counts as the next power of two, as it does in rounding.
  [[nodiscard]] double value(std::uint64_t bits) const {
    const auto exponent = static_cast<int>(bits >> fraction_bits);
    const std::uint64_t significand = bits % one_exponent() + (exponent == 0 ? 0 : one_exponent());
    return std::ldexp(static_cast<double>(significand),
                      std::max(exponent, 1) - bias - fraction_bits);
  }

  /// The bits of a positive value, by counting units in the last place.
  [[nodiscard]] std::uint64_t nearest(double number) const {
    if (number == 0) return 0;
    const int exponent = std::max(std::ilogb(number), 1 - bias);
    const double units = std::nearbyint(std::ldexp(number, fraction_bits - exponent));
    if (exponent > bias) return infinity();
    return static_cast<std::uint64_t>(exponent + bias - 1) * one_exponent() +
           static_cast<std::uint64_t>(units);
  }
};

constexpr Format format16{0, 2, 10, 15};
constexpr Format format_b16{1, 2, 7, 127};
constexpr Format format32{2, 4, 23, 127};
constexpr Format format64{3, 8, 52, 1023};
constexpr std::array<Format, 4> formats{format16, format_b16, format32, format64};

std::uint64_t reference_conversion(const Format& from, const Format& to, std::uint64_t bits) {
  const std::uint64_t sign = bits >= from.sign() ? to.sign() : 0;
  const std::uint64_t magnitude = bits % from.sign();
  if (magnitude < from.infinity()) return sign | to.nearest(from.value(magnitude));
  if (magnitude == from.infinity()) return sign | to.infinity();
  const std::uint64_t payload = magnitude << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
  return sign | to.infinity() | to.one_exponent() / 2 | payload;
}

/// Inputs and their expected results, packed as a kernel takes and gives them.
struct Conversions {
  Format from;
  Format to;
  std::size_t count = 0;
  ByteVector in;
  ByteVector expected;

  Conversions(const Format& from_format, const Format& to_format, std::size_t capacity)
      : from(from_format), to(to_format), in(capacity * from.size), expected(capacity * to.size) {}

  void add(std::uint64_t input, std::uint64_t result) {
    std::memcpy(&in[count * from.size], &input, from.size);
    std::memcpy(&expected[count * to.size], &result, to.size);
    ++count;
  }
  void add(std::uint64_t input) { add(input, reference_conversion(from, to, input)); }
};

std::vector<Conversions> every_16_bit_pattern() {
  std::vector<Conversions> all;
  for (const Format& from : {format16, format_b16}) {
    for (const Format& to : formats) {
      if (from.index == to.index) continue;
      Conversions& cases = all.emplace_back(from, to, 0x10000);
      for (std::uint64_t bits = 0; bits < 0x8000; ++bits) {
        const std::uint64_t result = reference_conversion(from, to, bits);
        cases.add(bits, result);
        cases.add(bits | from.sign(), result | to.sign());
      }
    }
  }
  return all;
}

// Just below the midpoint of two neighbours gives the lower, just above it the upper, and the
// midpoint itself the even one. From float64, "just" is far less than float32 can tell apart.
Conversions rounding_boundaries(const Format& from, const Format& to, std::uint64_t stride) {
  Conversions cases(from, to, 3 * (to.infinity() / stride + 1));
  for (std::uint64_t upper = to.infinity(); upper >= stride; upper -= stride) {
    const std::uint64_t lower = upper - 1;
    const std::uint64_t midpoint = from.nearest((to.value(lower) + to.value(upper)) / 2);
    const std::uint64_t negative = upper % 3 == 0 ? 1 : 0;
    const std::uint64_t from_sign = negative * from.sign();
    const std::uint64_t to_sign = negative * to.sign();
    cases.add(from_sign | (midpoint - 1), to_sign | lower);
    cases.add(from_sign | midpoint, to_sign | (lower % 2 == 0 ? lower : upper));
    cases.add(from_sign | (midpoint + 1), to_sign | upper);
  }
  return cases;
}

class FloatKernel : public KernelTest {
 protected:
  void check(const Conversions& cases) {
    ByteVector out(cases.count * cases.to.size);
    kernels().to_floats[cases.from.index][cases.to.index](cases.in.data(), cases.count, out.data());
    if (same_bytes(out.data(), cases.expected.data(), out.size())) return;
    const auto wrong = std::mismatch(out.begin(), out.end(), cases.expected.begin()).first;
    const std::size_t index = static_cast<std::size_t>(wrong - out.begin()) / cases.to.size;
    std::uint64_t input = 0;
    std::memcpy(&input, &cases.in[index * cases.from.size], cases.from.size);
    ADD_FAILURE() << "format " << cases.from.index << " to " << cases.to.index << ", bits "
                  << std::hex << input;
  }

  /// Each exponent with an empty, a full, a one-bit and a random fraction: so also zeros,
  /// subnormals, infinities and NaNs.
  Conversions every_exponent(const Format& from, const Format& to) {
    const std::uint64_t step = from.one_exponent();
    const std::uint64_t exponents = from.sign() / step;
    Conversions cases(from, to, 4 * exponents);
    for (std::uint64_t exponent = 0; exponent < exponents; ++exponent) {
      for (const std::uint64_t fraction :
           {std::uint64_t{0}, step - 1, std::uint64_t{1}, random() % step}) {
        cases.add((random() & from.sign()) | exponent * step | fraction);
      }
    }
    return cases;
  }

  std::vector<Conversions> every_exponent_of_every_pair() {
    std::vector<Conversions> all;
    for (const Format& from : formats) {
      for (const Format& to : formats) {
        if (from.index != to.index) all.push_back(every_exponent(from, to));
      }
    }
    return all;
  }
};

TEST_P(FloatKernel, ConvertsEveryFloat16AndBfloat16Pattern) {
  static const std::vector<Conversions> all = every_16_bit_pattern();
  for (const Conversions& cases : all) check(cases);
}

TEST_P(FloatKernel, RoundsOnceToNearestEvenAtEveryBoundary) {
  static const std::array all{
      rounding_boundaries(format32, format16, 1), rounding_boundaries(format32, format_b16, 1),
      rounding_boundaries(format64, format16, 1), rounding_boundaries(format64, format_b16, 1),
      rounding_boundaries(format64, format32, 300007)};
  for (const Conversions& cases : all) check(cases);
}

TEST_P(FloatKernel, ConvertsEveryExponent) {
  for (const Conversions& cases : every_exponent_of_every_pair()) check(cases);
}

TEST_P(FloatKernel, SaysWhetherAFiniteValueBecameInfinite) {
  for (const Format& from : formats) {
    for (const Format& to : formats) {
      if (from.index == to.index) continue;
      const std::uint64_t edge =
          to.size == 8 ? from.infinity()
                       : from.nearest((to.value(to.infinity() - 1) + to.value(to.infinity())) / 2);
      for (const std::uint64_t bits :
           {edge - 1, edge, edge + 1, from.infinity() - 1, from.infinity(), from.sign() - 1}) {
        const bool overflows =
            bits < from.infinity() && reference_conversion(from, to, bits) == to.infinity();
        for (std::size_t count = 1; count < 70; ++count) {
          ByteVector in(count * from.size);
          ByteVector out(count * to.size);
          const std::uint64_t either_sign = bits | (random() & from.sign());
          std::memcpy(&in[random() % count * from.size], &either_sign, from.size);
          ASSERT_EQ(kernels().to_floats[from.index][to.index](in.data(), count, out.data()),
                    !overflows)
              << "format " << from.index << " to " << to.index << ", bits " << std::hex << bits;
        }
      }
    }
  }
}

TEST_P(FloatKernel, QuietensANanAndKeepsTheTopOfItsPayload) {
  Conversions narrowed(format32, format16, 32);
  Conversions widened(format16, format32, 32);
  for (int i = 0; i < 32; ++i) {
    narrowed.add(0x7fa12345, 0x7f09);
    widened.add(0xfc01, 0xffc02000);
  }
  check(narrowed);
  check(widened);
}

TEST_P(FloatKernel, IgnoresAndKeepsTheCallersFloatMode) {
  const std::vector<Conversions> all = every_exponent_of_every_pair();
  std::fenv_t saved;
  std::fegetenv(&saved);
  std::fesetround(FE_UPWARD);
#if defined(__x86_64__)
  constexpr unsigned flush_subnormals = 0x8040;
  _mm_setcsr(_mm_getcsr() | flush_subnormals);
#endif
  for (const Conversions& cases : all) check(cases);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
#if defined(__x86_64__)
  EXPECT_EQ(_mm_getcsr() & flush_subnormals, flush_subnormals);
#endif
  std::fesetenv(&saved);
}

TEST_P(FloatKernel, ConvertsEveryCountAtEveryAlignment) {
  Placement in(1000);
  Placement out(1000);
  for (const Conversions& cases : every_exponent_of_every_pair()) {
    for (std::size_t round = 0; round < 240; ++round) {
      const std::size_t count = round / 2;
      const Guard guard = round % 2 == 0 ? Guard::after : Guard::before;
      const std::size_t first = random() % (cases.count - count);
      const auto input =
          std::span(cases.in).subspan(first * cases.from.size, count * cases.from.size);
      std::byte* result =
          out.place(count * cases.to.size, guard, round % 3 == 0 ? random() % 64 : 0);
      kernels().to_floats[cases.from.index][cases.to.index](
          in.hold(input, guard, round % 5 == 0 ? random() % 64 : 0), count, result);
      ASSERT_TRUE(
          same_bytes(result, &cases.expected[first * cases.to.size], count * cases.to.size) &&
          out.untouched_outside())
          << "format " << cases.from.index << " to " << cases.to.index << ", " << count
          << " values";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Sets, FloatKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
