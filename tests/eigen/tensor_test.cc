#include <gtest/gtest.h>

#include "eigen/checks.h"
#include "tensorwire/eigen_tensor.h"

namespace tensorwire::test {
namespace {

template <int Order>
Eigen::Tensor<float, 3, Order> counting_2x3x2() {
  Eigen::Tensor<float, 3, Order> tensor(2, 3, 2);
  for (int i = 0; i < 12; ++i) tensor(i / 6, i / 2 % 3, i % 2) = static_cast<float>(i);
  return tensor;
}

TEST(AsTensor, ReadsRowMajorAndWritesThrough) {
  Tensor tensor = counting({2, 1, 3});
  auto map = as_tensor<float, 3>(tensor).value();
  EXPECT_EQ(map(1, 0, 1), 4);
  map(0, 0, 1) = 9;
  expect_floats(tensor, {2, 1, 3}, {0, 9, 2, 3, 4, 5});
  EXPECT_EQ(address_read(map), tensor.bytes().data());
}

TEST(AsTensor, ChecksDTypeAndRank) {
  const Tensor tensor = counting({2, 3});
  EXPECT_EQ((as_tensor<int, 2>(tensor).error().code), ErrorCode::type_mismatch);
  EXPECT_EQ((as_tensor<float, 3>(tensor).error().message),
            "expected a tensor of rank 3, found shape [2,3]");
}

TEST(AsTensor, MapsAScalar) {
  const float value = 2.5F;
  const auto map = as_tensor<float, 0>(TensorView::of(std::span(&value, 1), {}).value()).value();
  EXPECT_EQ(map(), value);
  expect_reads_as(map, {}, {value});
}

TEST(AsTensor, AssigningItsResultRebindsInsteadOfWritingThrough) {
  Tensor first = counting({2});
  Tensor second = Tensor::allocate(DType::float32, {2}).value();
  auto map = as_tensor<float, 1>(first);
  map = as_tensor<float, 1>(second);
  (*map)(0) = 7;
  expect_floats(first, {2}, {0, 1});
  expect_floats(second, {2}, {7, 0});
}

template <int Order>
void expect_row_major_tensors() {
  const auto tensor = counting_2x3x2<Order>();
  expect_reads_as(tensor, {2, 3, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  expect_reads_as(tensor.chip(1, 0), {3, 2}, {6, 7, 8, 9, 10, 11});
  expect_reads_as(tensor.chip(1, 2), {2, 3}, {1, 3, 5, 7, 9, 11});
}

TEST(TensorSource, RowMajorStorageIsReadInPlace) {
  expect_row_major_tensors<Eigen::RowMajor>();
  const auto tensor = counting_2x3x2<Eigen::RowMajor>();
  EXPECT_EQ(address_read(tensor), tensor.data());
  EXPECT_EQ(address_read(tensor.chip(1, 0)), tensor.data() + 6);
}

TEST(TensorSource, ColumnMajorStorageComesOutRowMajor) {
  expect_row_major_tensors<Eigen::ColMajor>();
}

TEST(TensorSource, FixedSizesAndExpressionsAreEvaluated) {
  Eigen::TensorFixedSize<float, Eigen::Sizes<2, 2>> fixed;
  fixed.setValues({{1, 2}, {3, 4}});
  expect_reads_as(fixed, {2, 2}, {1, 2, 3, 4});
  expect_reads_as(fixed.sum(), {}, {10});
}

}  // namespace
}  // namespace tensorwire::test
