#include <cmath>
#include <complex>
#include <limits>

#include "support/assertions.h"
#include "support/random_tensor.h"

namespace tensorwire::test {
namespace {

template <class T>
TensorView view_of_all(const std::vector<T>& values) {
  return TensorView::of(values, Shape{values.size()}).value();
}

std::vector<double> as_doubles(const Tensor& tensor) {
  const Tensor wide = convert(tensor, DType::float64, OutOfRange::round).value();
  return elements<double>(wide);
}

bool is_real(DType dtype) {
  return dtype != DType::string && dtype != DType::complex64 && dtype != DType::complex128;
}

TEST(Summarize, AgreesWithAPlainLoopForEveryRealDtype) {
  std::mt19937_64 random(5);
  for (const DType dtype : dtypes_of(Dialect::tensorflow)) {
    if (!is_real(dtype)) continue;
    for (const int count : {1, 17, 1024, 2500}) {
      SCOPED_TRACE(std::string(to_string(dtype)) + " " + std::to_string(count));
      const Tensor tensor = random_tensor(dtype, {count}, random);
      std::vector<double> values = as_doubles(tensor);
      const Summary summary = summarize(tensor).value();
      EXPECT_EQ(summary.nans, std::erase_if(values, [](double x) { return std::isnan(x); }));
      EXPECT_EQ(summary.infinities, std::erase_if(values, [](double x) { return std::isinf(x); }));
      ASSERT_EQ(summary.range.has_value(), !values.empty());
      if (!summary.range) continue;
      const auto as_double = [](auto value) { return static_cast<double>(value); };
      const auto [min, max] = std::ranges::minmax(values);
      EXPECT_EQ(std::visit(as_double, summary.range->min), min);
      EXPECT_EQ(std::visit(as_double, summary.range->max), max);
      long double sum = 0;
      for (const double value : values) sum += value;
      EXPECT_NEAR(summary.range->mean, static_cast<double>(sum / values.size()),
                  1e-13 * std::max(-min, max));
    }
  }
}

TEST(Summarize, IsExactAtTheEndsOfEachRange) {
  const std::vector<std::int64_t> integers = {INT64_MAX, INT64_MIN + 1, 3};
  const Summary::Range range = summarize(view_of_all(integers)).value().range.value();
  EXPECT_EQ(range.min, Summary::Number(std::int64_t{INT64_MIN + 1}));
  EXPECT_EQ(range.mean, 1);
  const std::vector<double> huge(40, 0x1p1023);
  EXPECT_EQ(summarize(view_of_all(huge)).value().range.value().mean, 0x1p1023);
  const std::vector<float> masked = {-INFINITY, 2, NAN};
  EXPECT_EQ(summarize(view_of_all(masked)).value().range.value().min, Summary::Number(2.0));
  EXPECT_EQ(summarize(view_of_all(masked), Infinities::included).value().range.value().min,
            Summary::Number(-HUGE_VAL));
  EXPECT_FALSE(summarize(TensorView()).value().range);
}

TEST(Summarize, TakesMagnitudesAndLengths) {
  const std::vector<std::complex<float>> numbers = {{3, 4}, {NAN, INFINITY}};
  const Summary summary = summarize(view_of_all(numbers)).value();
  EXPECT_EQ(summary.range.value().max, Summary::Number(5.0));
  EXPECT_EQ(summary.nans, 1U);
  const Tensor words = Tensor::from_strings(std::vector<std::string>{"a", "bcd"}, {2}).value();
  EXPECT_EQ(summarize(words).value().range.value().mean, 2);
}

TEST(Compare, AgreesWithAPlainLoopAcrossDtypes) {
  using enum DType;
  std::mt19937_64 random(6);
  for (const DType from : {float64, float32, bfloat16, int32, uint8, float8_e5m2}) {
    for (const DType to : {float16, bfloat16, float32}) {
      const Tensor a = random_tensor(from, {2100}, random);
      const Tensor b = convert(a, to, OutOfRange::round).value();
      const std::vector<double> left = as_doubles(a);
      const std::vector<double> right = as_doubles(b);
      for (const Tolerance tolerance :
           {Tolerance{}, Tolerance{0.5, 0}, Tolerance{0x1p-20, 0x1p-7}}) {
        Mismatch expected;
        for (std::size_t i = 0; i < left.size(); ++i) {
          const double distance = std::abs(left[i] - right[i]);
          if (std::isnan(distance) ||
              (std::isfinite(distance) &&
               distance <= tolerance.absolute + tolerance.relative * std::abs(right[i])))
            continue;
          if (expected.count++ == 0) expected.first = i;
          expected.largest = std::max(expected.largest.value_or(0), distance);
        }
        const Mismatch found = compare(a, b, tolerance).value();
        EXPECT_EQ(std::tie(found.count, found.first, found.largest),
                  std::tie(expected.count, expected.first, expected.largest))
            << to_string(from) << " and " << to_string(to);
      }
    }
  }
}

TEST(Compare, TellsApartWhatOnlyTheBitsOrAllSixtyFourShow) {
  std::vector<float> zeros(200);
  std::vector<float> others(200);
  others[70] = -0.0F;
  EXPECT_EQ(compare(view_of_all(zeros), view_of_all(others)).value().first, 70U);
  EXPECT_EQ(compare(view_of_all(zeros), view_of_all(others), Tolerance{}).value().count, 0U);
  others[90] = NAN;
  others[91] = INFINITY;
  const Mismatch wild = compare(view_of_all(zeros), view_of_all(others), Tolerance{1, 1}).value();
  EXPECT_EQ(wild.count, 2U);
  EXPECT_EQ(wild.largest, HUGE_VAL);
  const std::vector<std::int64_t> id = {(std::int64_t{1} << 60) + 1};
  const std::vector<double> near = {0x1p60};
  EXPECT_EQ(compare(view_of_all(id), view_of_all(near), Tolerance{0.5}).value().largest, 1);
  EXPECT_TRUE(refused(compare(view_of_all(id), view_of_all(near)), ErrorCode::type_mismatch));
  EXPECT_TRUE(refused(compare(view_of_all(zeros), view_of_all(near), Tolerance{}),
                      ErrorCode::type_mismatch));
}

}  // namespace
}  // namespace tensorwire::test
