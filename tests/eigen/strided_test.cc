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
    buffer_ = {dtype, shape, strides, &memory_[static_cast<std::size_t>(origin) * size]};
  }

  StridedView view() const {
    return StridedView::of(buffer_.dtype, buffer_.shape, buffer_.strides, buffer_.data).value();
  }

  void expect_as_row_major(const EncodeOptions& options) const {
    const DType dtype = options.convert_to.value_or(buffer_.dtype);
    EXPECT_TRUE(outcome_of(encode(view(), options)) == outcome_of(encode(rows_, options)) &&
                outcome_of(encode_npy(view(), options)) == outcome_of(encode_npy(rows_, options)) &&
                outcome_of(convert(view(), dtype, options.out_of_range)) ==
                    outcome_of(convert(rows_, dtype, options.out_of_range)))
        << to_string(buffer_.dtype) << to_string(buffer_.shape) << " by "
        << to_string(buffer_.strides) << " to " << to_string(dtype) << ", "
        << to_string(options.encoding);
  }

  /// Decodes `source` into the elements, and checks them and the gaps among them.
  void expect_to_take(const Scattered& source, Encoding encoding) {
    const DecodeOptions options{.convert_to = buffer_.dtype, .out_of_range = OutOfRange::clamp};
    const std::vector<std::byte> before = memory_;
    const std::string wire = encode(source.rows_, {.encoding = encoding}).value();
    ASSERT_EQ(decode_into(wire, buffer_, options).value(), buffer_.shape);
    EXPECT_TRUE(outcome_of(to_tensor(view())) == outcome_of(decode(wire, options)))
        << to_string(buffer_.dtype) << to_string(buffer_.shape) << " by "
        << to_string(buffer_.strides);
    ASSERT_TRUE(decode_into(encode(rows_).value(), buffer_));
    EXPECT_TRUE(memory_ == before);
  }

 private:
  Tensor rows_;
  std::vector<std::byte> memory_;
  StridedBuffer buffer_{};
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
      source.expect_as_row_major({.convert_to = to, .out_of_range = OutOfRange::clamp});
      source.expect_as_row_major({.encoding = Encoding::compact});
      source.expect_as_row_major(
          {.dialect = Dialect::onnx, .encoding = Encoding::typed, .convert_to = to});
    }
  }
}

TEST(StridedDestination, TakesATensorInAnyOrderAndLeavesTheGaps) {
  using enum DType;
  const std::pair<DType, DType> conversions[] = {{uint8, float32},   {float32, float16},
                                                 {uint8, uint8},     {int64, int16},
                                                 {float64, float64}, {complex128, complex128}};
  const Shape shapes[] = {
      {}, {0, 3}, {5}, {3, 700}, {700, 3}, {40, 50, 3}, {3, 40, 50}, {2, 30, 20, 4}, {2, 2, 9, 70}};
  std::minstd_rand random(3);
  for (const auto& [from, to] : conversions) {
    for (const Shape& shape : shapes) {
      for (const Encoding encoding : {Encoding::raw, Encoding::raw, Encoding::compact}) {
        Scattered(random, to, shape).expect_to_take(Scattered(random, from, shape), encoding);
      }
    }
  }
}

TEST(StridedDestination, RefusesOneThatDoesNotFitOrOverlapsItself) {
  const std::string wire = encode(Eigen::MatrixXf::Ones(2, 3)).value();
  std::vector<float> memory(6);
  const auto code_for = [&](DType dtype, const Shape& shape, const Shape& strides) {
    return decode_into(wire, StridedBuffer{dtype, shape, strides, memory.data()}).error().code;
  };
  EXPECT_EQ(code_for(DType::int32, {2, 3}, {3, 1}), ErrorCode::type_mismatch);
  EXPECT_EQ(code_for(DType::float32, {3, 2}, {2, 1}), ErrorCode::type_mismatch);
  EXPECT_EQ(code_for(DType::float32, {2, 3}, {1}), ErrorCode::invalid_tensor);
  EXPECT_EQ(code_for(DType::float32, {2, 3}, {0, 1}), ErrorCode::unsupported);
  EXPECT_EQ(code_for(DType::float32, {2, 3}, {2, 1}), ErrorCode::unsupported);
  EXPECT_EQ(memory, std::vector<float>(6));
}

TEST(StridedSource, IsCheckedWhenItIsMade) {
  const float one = 1;
  EXPECT_FALSE(StridedView::of(DType::string, {1}, {1}, &one));
  EXPECT_FALSE(StridedView::of(DType::float32, {-1}, {1}, &one));
  EXPECT_FALSE(StridedView::of(DType::float32, {1, 1}, {1}, &one));
  EXPECT_FALSE(StridedView::of(DType::float32, {1}, {1}, nullptr));
  EXPECT_FALSE(StridedView::of(DType::float32, {2}, {INT64_MIN}, &one));
  EXPECT_TRUE(StridedView::of(DType::float32, {0}, {1}, nullptr));
  const StridedView broadcast =
      StridedView::of(DType::float32, {2, 1, 3}, {0, INT64_MIN, 0}, &one).value();
  const Tensor copy = to_tensor(broadcast).value();
  EXPECT_EQ(std::ranges::count(copy.values<float>().value(), 1.0F), 6);
}

TEST(StridedSource, IsJudgedForUnderflowAsAWhole) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Constant(300, 300, 1e-12F);
  EXPECT_FALSE(encode(matrix, {.convert_to = DType::float16}));
  EXPECT_FALSE(convert(matrix, DType::float16));
  matrix(299, 299) = 1;
  EXPECT_TRUE(encode(matrix, {.convert_to = DType::float16}));
  const Tensor clamped = convert(matrix, DType::float16, OutOfRange::clamp).value();
  EXPECT_EQ(clamped.values<float16>().value()[0].bits, 0);
}

TEST(StridedSource, ReadsRowsThatAreLongerThanABand) {
  std::minstd_rand random(2);
  Scattered(random, DType::int64, {3, 70001}).expect_as_row_major({.encoding = Encoding::compact});
}

TEST(StridedSource, NamesTheFirstElementThatDoesNotFitInRowMajorOrder) {
  Eigen::MatrixXi matrix = Eigen::MatrixXi::Zero(300, 300);
  matrix(299, 0) = 1000;
  matrix(200, 7) = 2000;
  const std::string error = outcome_of(encode(matrix, {.convert_to = DType::int8}));
  EXPECT_TRUE(
      error.starts_with("error: expected values that fit int8, found 2000 at element 60007;"))
      << error;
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
