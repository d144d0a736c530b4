#include <array>
#include <cmath>
#include <cstdint>

#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

class StatisticsKernel : public KernelTest {
 protected:
  /// Multiples of a quarter, so that many are equal or ties. Half of the lists have one odd value.
  template <class T>
  ByteVector random_numbers(std::size_t count) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(random() % 41) / 4 - 5;
    if (count != 0 && random() % 2 == 0) {
      values[random() % count] =
          std::array<T, 5>{NAN, INFINITY, -INFINITY, 1e30F, -300.1F}[random() % 5];
    }
    const auto bytes = std::as_bytes(std::span(values));
    return {bytes.begin(), bytes.end()};
  }

  const std::byte* held_in(Placement& place, const ByteVector& bytes) {
    return place.hold(bytes, random() % 2 == 0 ? Guard::after : Guard::before,
                      random() % 2 == 0 ? random() % 64 : 0);
  }

  template <class T>
  void check_every_count() {
    constexpr std::size_t kind = sizeof(T) / 8;
    for (std::size_t round = 4; round < 1200; ++round) {
      const std::size_t count = round / 4;
      SCOPED_TRACE(count);
      const ByteVector a = random_numbers<T>(count);
      const ByteVector b = random() % 4 == 0 ? a : random_numbers<T>(count);
      const std::byte* const left = held_in(first_, a);
      ASSERT_EQ(kernels().largest_top(left, count, sizeof(T)),
                scalar().largest_top(a.data(), count, sizeof(T)));
      ASSERT_EQ(kernels().largest_top(left, a.size() / 2, 2),
                scalar().largest_top(a.data(), a.size() / 2, 2));

      const simd::Spread spread = kernels().measure_spread[kind](left, count);
      const simd::Spread expected = scalar().measure_spread[kind](a.data(), count);
      ASSERT_EQ(std::isfinite(spread.sum), std::isfinite(expected.sum));
      if (std::isfinite(spread.sum)) {
        ASSERT_EQ(std::tie(spread.min, spread.max, spread.sum),
                  std::tie(expected.min, expected.max, expected.sum));
      }

      const double absolute = std::array{0.0, 9.5, 10.0, HUGE_VAL}[random() % 4];
      const double relative = random() % 2 == 0 ? 0 : 0.5;
      const simd::Distances found =
          kernels().find_distant[kind](left, held_in(second_, b), count, absolute, relative);
      const simd::Distances wanted =
          scalar().find_distant[kind](a.data(), b.data(), count, absolute, relative);
      ASSERT_EQ(std::tie(found.count, found.largest), std::tie(wanted.count, wanted.largest));
    }
  }

  Placement first_{2400};
  Placement second_{2400};
};

TEST_P(StatisticsKernel, MatchesScalarAtEveryCountAndAlignment) {
  check_every_count<float>();
  check_every_count<double>();
}

TEST_P(StatisticsKernel, RoundsFloatsToTheNearestEvenInARange) {
  for (std::size_t round = 0; round < 400; ++round) {
    const std::size_t count = round / 4;
    const ByteVector floats = random_numbers<float>(count);
    std::vector<std::int32_t> expected(count);
    bool held = true;
    for (std::size_t i = 0; i < count; ++i) {
      float value = 0;
      std::memcpy(&value, &floats[4 * i], sizeof value);
      held &= std::nearbyint(value) >= -8 && std::nearbyint(value) <= 7;
      expected[i] = std::isnan(value)
                        ? -8
                        : static_cast<std::int32_t>(std::clamp(std::nearbyint(value), -8.0F, 7.0F));
    }
    std::byte* const out = second_.place(4 * count, Guard::after, round % 3);
    ASSERT_EQ(kernels().round_floats(held_in(first_, floats), count, out, -8, 7), held);
    ASSERT_TRUE(same_bytes(out, std::as_bytes(std::span(expected)).data(), 4 * count) &&
                second_.untouched_outside());
  }
}

INSTANTIATE_TEST_SUITE_P(Sets, StatisticsKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
