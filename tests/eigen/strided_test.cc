#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tensorwire/eigen.h"

namespace tensorwire::test {
namespace {

template <class T>
std::string outcome_of(const Result<T>& result) {
  if (!result) return "error: " + result.error().message;
  if constexpr (std::is_same_v<T, Tensor>) {
    return encode(*result).value();
  } else {
    return *result;
  }
}

/// Random elements with their axes in any order, some of them backwards and some with gaps.
class Scattered {
 public:
  Scattered(std::minstd_rand& random, DType dtype, const Shape& shape)
      : rows_(Tensor::allocate(dtype, shape).value()) {
    const std::size_t count = shape.element_count();
    const std::size_t size = count == 0 ? 1 : rows_.bytes().size() / count;
    // Some end in a run of zeros, which the compact encoding leaves out.
    const std::size_t filled = random() % 2 == 0 ? count : count / 3;
    for (std::byte& byte : rows_.bytes().first(filled * size)) {
      byte = static_cast<std::byte>(random() % (dtype == DType::boolean ? 2 : 256));
    }

    std::vector<std::size_t> order(shape.rank());
    std::iota(order.begin(), order.end(), 0);
    if (random() % 2 == 0) std::shuffle(order.begin(), order.end(), random);
    std::vector<std::int64_t> strides(shape.rank());
    std::int64_t span = random() % 6 == 0 ? 2 : 1;
    std::int64_t origin = 0;
    for (const std::size_t axis : order) {
      strides[axis] = random() % 6 == 0 ? -span : span;
      if (strides[axis] < 0 && shape[axis] > 0) origin += span * (shape[axis] - 1);
      span = span * std::max<std::int64_t>(shape[axis], 1) + (random() % 3 == 0 ? 3 : 0);
    }
    memory_.resize(static_cast<std::size_t>(span) * size);
    const std::int64_t* const sizes = shape.data();
    for (std::size_t i = 0; i < count; ++i) {
      std::int64_t at = origin;
      auto rest = static_cast<std::int64_t>(i);
      for (std::size_t axis = order.size(); axis-- != 0; rest /= sizes[axis]) {
        at += rest % sizes[axis] * strides[axis];
      }
      std::memcpy(&memory_[static_cast<std::size_t>(at) * size], &rows_.bytes()[i * size], size);
    }
    view_ = {dtype, shape, strides, &memory_[static_cast<std::size_t>(origin) * size]};
  }

  void expect_as_row_major(const EncodeOptions& options) const {
    const DType dtype = options.convert_to.value_or(view_.dtype);
    EXPECT_TRUE(
        outcome_of(detail::encode_strided(view_, options)) == outcome_of(encode(rows_, options)) &&
        outcome_of(detail::convert_strided(view_, dtype)) == outcome_of(convert(rows_, dtype)))
        << to_string(view_.dtype) << to_string(view_.shape) << " by " << to_string(view_.strides)
        << " to " << to_string(dtype) << ", " << to_string(options.encoding);
  }

 private:
  Tensor rows_;
  std::vector<std::byte> memory_;
  detail::StridedView view_{};
};

TEST(StridedSource, GivesTheBytesAndErrorsOfItsRowMajorCopy) {
  using enum DType;
  const std::pair<DType, DType> conversions[] = {
      {float32, float16}, {float16, float64}, {float64, float32},       {int32, int8},
      {uint8, int64},     {int16, int4},      {complex128, complex128}, {boolean, boolean}};
  const Shape shapes[] = {{},        {0, 3},    {5},         {1, 7},     {3, 700},       {700, 3},
                          {67, 290}, {2, 1, 3}, {40, 5, 33}, {9, 30, 3}, {3, 4, 5, 6, 2}};
  std::minstd_rand random(1);
  for (const auto& [from, to] : conversions) {
    for (const Shape& shape : shapes) {
      const Scattered source(random, from, shape);
      source.expect_as_row_major({});
      source.expect_as_row_major({.convert_to = to});
      source.expect_as_row_major({.encoding = Encoding::compact});
      source.expect_as_row_major(
          {.dialect = Dialect::onnx, .encoding = Encoding::typed, .convert_to = to});
    }
  }
}

TEST(StridedSource, ReadsRowsThatAreLongerThanABand) {
  std::minstd_rand random(2);
  Scattered(random, DType::int64, {3, 70001}).expect_as_row_major({.encoding = Encoding::compact});
}

TEST(StridedSource, NamesTheFirstElementThatDoesNotFitInRowMajorOrder) {
  Eigen::MatrixXi matrix = Eigen::MatrixXi::Zero(300, 300);
  matrix(299, 0) = 1000;
  matrix(200, 7) = 2000;
  EXPECT_EQ(outcome_of(encode(matrix, {.convert_to = DType::int8})),
            "error: expected values that fit int8, found 2000 at element 60007");
}

TEST(StridedSource, MayBeEncodedIntoTheGapsOfItsOwnMatrix) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Random(40, 2);
  const std::string expected = encode(matrix.topRows(2)).value();
  const auto gap = std::as_writable_bytes(std::span(&matrix(2, 0), 38));
  const std::size_t size = encode_into(matrix.topRows(2), gap).value();
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(gap.data()), size), expected);
}

}  // namespace
}  // namespace tensorwire::test
