#include <gtest/gtest.h>

#include <cstddef>
#include <string>

#include "eigen/checks.h"
#include "support/files.h"
#include "tensorwire/eigen.h"

namespace tensorwire::test {
namespace {

using RowMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Matrix>
Matrix counting_3x3() {
  Matrix matrix(3, 3);
  matrix << 0, 1, 2, 3, 4, 5, 6, 7, 8;
  return matrix;
}

TEST(AsMatrix, ReadsRowMajorAndWritesThrough) {
  Tensor tensor = counting({2, 3});
  auto matrix = as_matrix<float>(tensor).value();
  EXPECT_EQ(matrix(1, 0), 3);
  matrix(0, 2) = 9;
  expect_floats(tensor, {2, 3}, {0, 1, 9, 3, 4, 5});
}

TEST(AsMatrix, MultipliesAVector) {
  const Tensor weights = counting({2, 3});
  const SharedTensor input = counting({3});
  const Eigen::VectorXf product = *as_matrix<float>(weights) * *as_vector<float>(input);
  expect_reads_as(product, {2}, {5, 14});
}

TEST(AsMatrix, NamesTheWrongDTypeOrRank) {
  const Tensor tensor = counting({2, 3});
  EXPECT_EQ(as_matrix<double>(tensor).error().message,
            "expected float64 elements, found a tensor of float32");
  const Error error = as_vector<float>(tensor).error();
  EXPECT_EQ(error.code, ErrorCode::type_mismatch);
  EXPECT_EQ(error.message, "expected a tensor of rank 1, found shape [2,3]");
}

TEST(AsMatrix, MapsAnEmptyTensor) {
  const Tensor tensor = counting({0, 3});
  EXPECT_EQ(as_matrix<float>(tensor).value().cols(), 3);
}

TEST(AsVector, NeedsOnlyTheElementsOwnAlignmentOfAView) {
  const Tensor tensor = counting({40});
  const auto shifted = [&](std::size_t offset) {
    return TensorView::of(DType::float32, {32}, tensor.bytes().subspan(offset, 128)).value();
  };
  EXPECT_EQ(as_vector<float>(shifted(4)).value().sum(), 32 * 33 / 2);
  EXPECT_EQ(as_vector<float>(shifted(1)).error().code, ErrorCode::not_viewable);
}

TEST(AsVector, AssigningItsResultRebindsInsteadOfWritingThrough) {
  Tensor first = counting({2});
  Tensor second = Tensor::allocate(DType::float32, {2}).value();
  auto map = as_vector<float>(first);
  map = as_vector<float>(second);
  (*map)(0) = 7;
  expect_floats(first, {2}, {0, 1});
  expect_floats(second, {2}, {7, 0});
}

TEST(AsFlat, SpansATensorOfAnyRank) {
  Tensor tensor = counting({2, 1, 2});
  as_flat<float>(tensor).value() *= 2;
  expect_floats(tensor, {2, 1, 2}, {0, 2, 4, 6});
  const Tensor scalar = counting({});
  EXPECT_EQ(as_flat<float>(scalar).value().size(), 1);
  EXPECT_FALSE(as_flat<int>(scalar));
}

TEST(EigenHalves, AreElementTypes) {
  Eigen::Matrix<Eigen::half, 2, 1> halves(Eigen::half(1.5F), Eigen::half(-2.0F));
  const Tensor tensor = to_tensor(halves).value();
  EXPECT_EQ(tensor.values<float16>().value()[0].bits, 0x3e00);
  EXPECT_EQ(static_cast<float>(as_vector<Eigen::half>(tensor).value()(1)), -2);

  const Tensor brain = to_tensor(halves.cast<float>().cast<Eigen::bfloat16>()).value();
  EXPECT_EQ(brain.values<bfloat16>().value()[0].bits, 0x3fc0);
  EXPECT_FALSE(as_vector<Eigen::half>(brain));
}

TEST(DenseSource, IsReadInPlaceWhenContiguousAndRowMajor) {
  const auto rows = counting_3x3<RowMatrix>();
  const auto columns = counting_3x3<Eigen::MatrixXf>();
  EXPECT_EQ(address_read(rows), rows.data());
  EXPECT_EQ(address_read(rows.array()), rows.data());
  EXPECT_EQ(address_read(rows.bottomRows(2)), &rows(1, 0));
  EXPECT_EQ(address_read(columns.transpose()), columns.data());
  EXPECT_EQ(address_read(columns.col(1).tail(2)), &columns(1, 1));
  EXPECT_EQ(address_read(columns.rightCols(1)), &columns(0, 2));
}

template <class Matrix>
void expect_row_major_parts() {
  const auto matrix = counting_3x3<Matrix>();
  expect_reads_as(matrix, {3, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8});
  expect_reads_as(matrix.block(1, 0, 2, 2), {2, 2}, {3, 4, 6, 7});
  expect_reads_as(matrix.block(1, 0, 0, 2), {0, 2}, {});
  expect_reads_as(matrix.block(1, 1, 1, 2), {1, 2}, {4, 5});
  expect_reads_as(matrix.block(1, 1, 2, 1), {2, 1}, {4, 7});
  expect_reads_as(matrix.row(1), {3}, {3, 4, 5});
  expect_reads_as(matrix.col(1), {3}, {1, 4, 7});
  expect_reads_as(matrix.diagonal(), {3}, {0, 4, 8});
}

TEST(DenseSource, BlocksOfRowMajorStorageComeOutRowMajor) { expect_row_major_parts<RowMatrix>(); }

TEST(DenseSource, BlocksOfColumnMajorStorageComeOutRowMajor) {
  expect_row_major_parts<Eigen::MatrixXf>();
}

TEST(DenseSource, ExpressionsAndStridedMapsAreEvaluated) {
  const auto matrix = counting_3x3<Eigen::Matrix3f>();
  expect_reads_as(matrix.array().topRows<2>() + 1, {2, 3}, {1, 2, 3, 4, 5, 6});
  expect_reads_as(matrix * Eigen::Vector3f(1, 0, 1), {3}, {2, 8, 14});
  using EveryOther = Eigen::Map<const Eigen::VectorXf, Eigen::Unaligned, Eigen::InnerStride<2>>;
  expect_reads_as(EveryOther(matrix.data(), 3), {3}, {0, 6, 4});
  const Eigen::MatrixBase<Eigen::Matrix3f>& base = matrix;
  expect_reads_as(base, {3, 3}, {0, 1, 2, 3, 4, 5, 6, 7, 8});
}

TEST(DenseSource, EveryEncoderWritesWhatItWouldForATensor) {
  const auto matrix = counting_3x3<Eigen::MatrixXf>();
  const Tensor tensor = counting({3, 3});
  const std::string wire = encode(tensor).value();
  EXPECT_EQ(encode(matrix).value(), wire);
  EXPECT_EQ(encode_npy(matrix).value(), encode_npy(tensor).value());

  std::string buffer(encoded_size(matrix).value(), '\0');
  encode_into(matrix, buffer).value();
  EXPECT_EQ(buffer, wire);

  const ScratchFolder folder;
  save(folder / "matrix.pb", matrix).value();
  EXPECT_EQ(encode(load(folder / "matrix.pb").value()).value(), wire);
}

TEST(DenseSource, PartsDoNotBorrowFromIt) {
  RowMatrix matrix = RowMatrix::Ones(100, 100);
  const Parts parts = encode_parts(matrix).value();
  matrix.setZero();
  const Tensor decoded = decode(parts).value();
  EXPECT_EQ(as_flat<float>(decoded).value().sum(), 100 * 100);
}

}  // namespace
}  // namespace tensorwire::test
