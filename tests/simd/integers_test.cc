#include <array>
#include <cmath>
#include <cstdint>

#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

// In the order of simd::NumberFormat.
constexpr std::array<std::size_t, 4> float_sizes{2, 2, 4, 8};
constexpr std::array<int, 4> float_digits{11, 8, 24, 53};

std::size_t integer_size(std::size_t format) { return std::size_t{1} << format % 4; }

// The value of an integer's bytes. A long double holds each exactly.
long double integer_value(std::size_t format, const std::byte* in) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, in, integer_size(format));
  const int width = 8 * static_cast<int>(integer_size(format));
  const bool negative = format < 4 && bits >> (width - 1) != 0;
  return static_cast<long double>(bits) - (negative ? std::ldexp(1.0L, width) : 0);
}

long double nearest_float(long double value, std::size_t to) {
  if (value == 0) return 0;
  const int scale = float_digits[to] - 1 - std::ilogb(value);
  const long double rounded = std::ldexp(std::nearbyint(std::ldexp(value, scale)), -scale);
  return to == 0 && std::abs(rounded) > 65504 ? rounded * HUGE_VALL : rounded;
}

class IntegerKernel : public KernelTest {
 protected:
  /// Values of up to `bits` bits, many of them next to a power of two or to a tie.
  ByteVector random_integers(std::size_t format, std::size_t count, std::size_t bits) {
    ByteVector bytes(count * integer_size(format));
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t value = random() >> (63 - random() % bits);
      if (random() % 2 == 0) value = (value & ~0ULL << random() % 64) + random() % 3 - 1;
      if (value == ~0ULL) value = 0;
      if (format < 4 && random() % 2 == 0) value = 0 - value;
      std::memcpy(&bytes[i * integer_size(format)], &value, integer_size(format));
    }
    return bytes;
  }

  /// Every value of 8 or 16 bits, and many of the wider ones.
  ByteVector many_integers(std::size_t format) {
    const std::size_t size = integer_size(format);
    if (size > 2) return random_integers(format, 8192, 8 * size);
    ByteVector bytes(size << 8 * size);
    for (std::size_t i = 0; i < bytes.size() / size; ++i) std::memcpy(&bytes[i * size], &i, size);
    return bytes;
  }

  /// Runs `convert(kernels, in, out)` at an odd alignment, and compares it with the scalar set.
  template <class Convert>
  bool matches_scalar(const ByteVector& input, std::size_t out_size, Convert convert) {
    const Guard guard = random() % 2 == 0 ? Guard::after : Guard::before;
    const auto gap = [&] { return random() % 2 == 0 ? random() % 64 : 0; };
    ByteVector expected(out_size);
    std::byte* const out = out_.place(out_size, guard, gap());
    return convert(kernels(), in_.hold(input, guard, gap()), out) ==
               convert(scalar(), input.data(), expected.data()) &&
           same_bytes(out, expected.data(), out_size) && out_.untouched_outside();
  }

  /// Each checks the conversions to the float formats that are numbered `targets`.
  void check_rounding(std::initializer_list<std::size_t> targets);
  void check_against_scalar(std::initializer_list<std::size_t> targets);

  Placement in_{1200};
  Placement out_{1200};
};

void IntegerKernel::check_rounding(std::initializer_list<std::size_t> targets) {
  constexpr std::size_t step = 32;
  for (std::size_t from = 0; from < simd::integer_format_count; ++from) {
    const ByteVector in = many_integers(from);
    const std::size_t size = integer_size(from);
    for (const std::size_t to : targets) {
      for (std::size_t first = 0; first < in.size(); first += step * size) {
        std::array<std::byte, step * 8> out{};
        const bool held =
            kernels().to_floats[simd::float_format_count + from][to](&in[first], step, out.data());
        std::array<double, step> wide{};
        auto* const wide_bytes = reinterpret_cast<std::byte*>(wide.data());
        to == 3 ? kernels().copy(out.data(), out.size(), wide_bytes)
                : static_cast<void>(kernels().to_floats[to][3](out.data(), step, wide_bytes));
        bool exact = true;
        for (std::size_t i = 0; i < step; ++i) {
          const long double value = integer_value(from, &in[first + i * size]);
          if (wide[i] != nearest_float(value, to)) FAIL() << from << " to " << to << ": " << value;
          exact &= wide[i] == value;
        }
        ASSERT_EQ(held, exact) << from << " to " << to << " at " << first;
      }
    }
  }
}

// float16 has tests of its own, because the emulated Ice Lake rounds its ties wrongly.
TEST_P(IntegerKernel, RoundsEachIntegerOnceAndSaysIfItDid) { check_rounding({1, 2, 3}); }
TEST_P(IntegerKernel, RoundsEachIntegerOnceToFloat16) { check_rounding({0}); }

TEST_P(IntegerKernel, ResizesEveryValueAndChecksItsRange) {
  constexpr std::size_t step = 64;
  for (std::size_t from = 0; from < simd::integer_format_count; ++from) {
    const ByteVector in = many_integers(from);
    const std::size_t size = integer_size(from);
    for (std::size_t to = 0; to < 4; ++to) {
      const std::int64_t low = from < 4 ? -64 : 0;
      for (std::size_t first = 0; first < in.size(); first += step * size) {
        std::array<std::byte, step * 8> out{};
        const bool held = kernels().resize_integers[from][to](&in[first], step, out.data(),
                                                              static_cast<std::uint64_t>(low), 127);
        bool fits = true;
        for (std::size_t i = 0; i < step; ++i) {
          const long double value = integer_value(from, &in[first + i * size]);
          fits &=
              value >= static_cast<long double>(low) && value < static_cast<long double>(low + 128);
          const bool right =
              integer_size(to) <= size
                  ? same_bytes(&out[i << to], &in[first + i * size], integer_size(to))
                  : integer_value(to, &out[i << to]) == value;
          if (!right) FAIL() << from << " to " << to << ": " << value;
        }
        ASSERT_EQ(held, fits) << from << " to " << to << " at " << first;
      }
    }
  }
}

// All values are small but one, so that the verdict depends on that one, wherever it lies.
void IntegerKernel::check_against_scalar(std::initializer_list<std::size_t> targets) {
  for (std::size_t from = 0; from < simd::integer_format_count; ++from) {
    const std::size_t size = integer_size(from);
    for (std::size_t count = 0; count < 140; ++count) {
      ByteVector input = random_integers(from, count, 5);
      if (count != 0)
        std::ranges::copy(random_integers(from, 1, 8 * size), &input[random() % count * size]);
      for (const std::size_t to : targets) {
        ASSERT_TRUE(matches_scalar(input, count * float_sizes[to],
                                   [&](const auto& set, auto in, auto out) {
                                     return set.to_floats[simd::float_format_count + from][to](
                                         in, count, out);
                                   }))
            << from << " to float " << to << ", " << count << " values";
      }
      for (std::size_t to = 0; to < 4; ++to) {
        ASSERT_TRUE(matches_scalar(input, count << to,
                                   [&](const auto& set, auto in, auto out) {
                                     return set.resize_integers[from][to](
                                         in, count, out, from < 4 ? ~63ULL : 0, 127);
                                   }))
            << from << " to size " << to << ", " << count << " values";
      }
    }
  }
}

TEST_P(IntegerKernel, MatchesScalarAtEveryCountAndAlignment) { check_against_scalar({1, 2, 3}); }
TEST_P(IntegerKernel, MatchesScalarToFloat16) { check_against_scalar({0}); }

TEST_P(IntegerKernel, WidensFloat8AsScalarDoesAtEveryCount) {
  for (std::size_t count = 0; count < 300; ++count) {
    simd::Float8Widening widening{};
    std::memcpy(&widening, random_bytes(sizeof widening).data(), sizeof widening);
    widening.correction_low[1] = widening.correction_high[1] = 0;
    ByteVector input(count);
    for (std::size_t i = 0; i < count; ++i) input[i] = static_cast<std::byte>(i + 7 * count);
    ASSERT_TRUE(matches_scalar(input, 2 * count, [&](const auto& set, auto in, auto out) {
      set.widen_float8(in, count, out, widening);
      return true;
    })) << count;
  }
}

INSTANTIATE_TEST_SUITE_P(Sets, IntegerKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
