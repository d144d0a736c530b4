#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "api/compiles.h"
#include "support/assertions.h"
#include "support/slices.h"
#include "support/wire.h"
#include "tensorwire/eigen_tensor.h"

namespace tensorwire::test {
namespace {

using RowMajorMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

static_assert(COMPILES(Eigen::MatrixXf&, decode_into(Input(), get())));
static_assert(COMPILES(Eigen::Map<Eigen::MatrixXf>, decode_into(Input(), get())));
static_assert(COMPILES(Buffer, decode_into(Input(), get())));
static_assert(!COMPILES(Eigen::MatrixXf, decode_into(Input(), get())));
static_assert(!COMPILES(const Eigen::MatrixXf&, decode_into(Input(), get())));
static_assert(!COMPILES(const Eigen::MatrixXf&, decode_into(Input(), get().row(0))));
static_assert(!COMPILES(Eigen::Map<const Eigen::MatrixXf>&, decode_into(Input(), get())));
static_assert(!COMPILES(Eigen::MatrixXf&, decode_into(Input(), get() * 2)));

// Each element is its own row-major index, modulo 101.
std::string counting_wire(const Shape& shape, DType dtype = DType::float32,
                          Encoding encoding = Encoding::raw) {
  Tensor tensor = Tensor::allocate(DType::int32, shape).value();
  int next = 0;
  for (int& value : tensor.values<int>().value()) value = next++ % 101;
  return encode(tensor, {.encoding = encoding, .convert_to = dtype}).value();
}

template <class Matrix>
testing::AssertionResult counts(const Matrix& matrix) {
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    for (Eigen::Index j = 0; j < matrix.cols(); ++j) {
      const auto expected = static_cast<typename Matrix::Scalar>((i * matrix.cols() + j) % 101);
      if (matrix(i, j) != expected) return testing::AssertionFailure() << "at " << i << ',' << j;
    }
  }
  return testing::AssertionSuccess();
}

template <class T>
void check_column_major(DType stored, Encoding encoding) {
  std::mt19937_64 random(1);
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> matrix;
  const DecodeOptions options{.convert_to = dtype_of<T>};
  // Below and above a tile, and with rows that no tile holds.
  for (const Shape& shape : {Shape{0, 3}, Shape{1, 5}, Shape{7, 1}, Shape{3, 5}, Shape{33, 67},
                             Shape{301, 270}, Shape{2, 140'001}}) {
    const std::string wire = counting_wire(shape, stored, encoding);
    const Sliced sliced = Sliced::randomly(wire, random);
    for (const Input& input : {Input(wire), Input(sliced.slices())}) {
      matrix.setZero();
      ASSERT_EQ(decode_into(input, matrix, options).value(), shape);
      ASSERT_EQ((Shape{matrix.rows(), matrix.cols()}), shape);
      ASSERT_TRUE(counts(matrix)) << to_string(shape) << to_string(stored);
    }
  }
}

TEST(Destination, AColumnMajorMatrixIsResizedAndGetsEachElementAtItsIndex) {
  check_column_major<float>(DType::float32, Encoding::raw);
  check_column_major<double>(DType::float16, Encoding::raw);
  check_column_major<std::int64_t>(DType::int64, Encoding::typed);
  check_column_major<std::int16_t>(DType::int32, Encoding::typed);
  check_column_major<std::uint8_t>(DType::uint8, Encoding::raw);
}

TEST(Destination, RowMajorFixedSizeAndArrayTypesWork) {
  const std::string wire = counting_wire({2, 3});
  RowMajorMatrix row_major;
  Eigen::Matrix<float, 2, 3> fixed;
  Eigen::ArrayXXf array;
  EXPECT_TRUE(decode_into(wire, row_major) && counts(row_major) && row_major.size() == 6);
  EXPECT_TRUE(decode_into(wire, fixed) && counts(fixed));
  EXPECT_TRUE(decode_into(wire, array) && counts(array) && array.size() == 6);
}

TEST(Destination, AVectorTakesRankOneOrItsOwnShape) {
  Eigen::VectorXf column;
  Eigen::RowVectorXf row;
  EXPECT_TRUE(decode_into(counting_wire({4}), column) && counts(column) && column.size() == 4);
  EXPECT_TRUE(decode_into(counting_wire({5, 1}), column) && counts(column) && column.size() == 5);
  EXPECT_TRUE(decode_into(counting_wire({4}), row) && counts(row) && row.size() == 4);
  EXPECT_TRUE(refused(decode_into(counting_wire({2, 2}), column), ErrorCode::type_mismatch,
                      "shape [any,1], found one of shape [2,2]"));
}

TEST(Destination, ABlockLeavesTheRestOfItsMatrixAlone) {
  Eigen::MatrixXf batch = Eigen::MatrixXf::Constant(6, 5, -1);
  ASSERT_TRUE(succeeded(decode_into(counting_wire({5}), batch.row(0))));
  ASSERT_TRUE(succeeded(decode_into(counting_wire({1, 5}), batch.row(1))));
  ASSERT_TRUE(succeeded(decode_into(counting_wire({3, 2}), batch.block(3, 2, 3, 2))));
  ASSERT_TRUE(succeeded(decode_into(counting_wire({3}), batch.col(0).tail(3))));
  EXPECT_TRUE(counts(batch.row(0)) && counts(batch.row(1)) && counts(batch.block(3, 2, 3, 2)) &&
              counts(batch.col(0).tail(3)));
  EXPECT_EQ((batch.array() == -1).count(), 30 - 5 - 5 - 6 - 3);

  RowMajorMatrix wide = RowMajorMatrix::Constant(90, 80, -1);
  ASSERT_TRUE(succeeded(decode_into(counting_wire({70, 33}), wide.block(1, 2, 70, 33))));
  EXPECT_TRUE(counts(wide.block(1, 2, 70, 33)));
  EXPECT_EQ((wide.array() == -1).count(), 90 * 80 - 70 * 33);
}

TEST(Destination, MapsAndRefsFollowTheirStrides) {
  std::vector<float> memory(40, -1);
  using Strided = Eigen::Map<Eigen::MatrixXf, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
  Strided map(memory.data(), 2, 3, {10, 3});
  EXPECT_TRUE(decode_into(counting_wire({2, 3}), map) && counts(map));
  EXPECT_EQ(std::ranges::count(memory, -1), 34);

  Eigen::MatrixXf matrix(3, 2);
  EXPECT_TRUE(decode_into(counting_wire({3, 2}), Eigen::Ref<Eigen::MatrixXf>(matrix)) &&
              counts(matrix));
  EXPECT_TRUE(decode_into(counting_wire({2, 3}), matrix.transpose()) && counts(matrix.transpose()));
}

TEST(Destination, EigenTensorsOfEitherOrderGetEachElementAtItsIndex) {
  const std::string wire = counting_wire({5, 3, 4});
  Eigen::Tensor<float, 3> column_major;
  Eigen::Tensor<float, 3, Eigen::RowMajor> row_major;
  Eigen::TensorFixedSize<float, Eigen::Sizes<5, 3, 4>> fixed;
  std::vector<float> memory(60);
  const Eigen::TensorMap<Eigen::Tensor<float, 3>> map(memory.data(), 5, 3, 4);
  ASSERT_TRUE(decode_into(wire, column_major) && decode_into(wire, row_major) &&
              decode_into(wire, fixed) && decode_into(wire, std::decay_t<decltype(map)>(map)));
  for (int i = 0; i < 60; ++i) {
    const auto at = [&](const auto& tensor) { return tensor(i / 12, i / 4 % 3, i % 4); };
    for (const float found : {at(column_major), at(row_major), at(fixed), at(map)}) {
      ASSERT_EQ(found, static_cast<float>(i));
    }
  }
  Eigen::Tensor<float, 0> scalar;
  EXPECT_TRUE(succeeded(decode_into(counting_wire({}), scalar)));
  EXPECT_TRUE(refused(decode_into(counting_wire({5, 12}), row_major), ErrorCode::type_mismatch,
                      "[any,any,any], found one of shape [5,12]"));
}

TEST(Destination, ImpliedValuesReachAStridedDestination) {
  Eigen::MatrixXf matrix;
  const std::string wire = tf_header(1, {300, 400}) + bytes_field(5, raw<float>({1, 2, 3}));
  ASSERT_TRUE(succeeded(decode_into(wire, matrix)));
  EXPECT_EQ(matrix(0, 1), 2);
  EXPECT_EQ((matrix.array() == 3).count(), 300 * 400 - 2);
  ASSERT_TRUE(succeeded(decode_into(tf_header(1, {300, 400}), matrix)));
  EXPECT_TRUE(matrix.isZero());
}

TEST(Destination, AWrongDtypeShapeOrSizeLeavesItAsItWas) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Ones(2, 2);
  EXPECT_TRUE(refused(decode_into(counting_wire({3, 3}, DType::int32), matrix),
                      ErrorCode::type_mismatch, "of float32, found one of int32"));
  EXPECT_TRUE(refused(decode_into(counting_wire({4}), matrix), ErrorCode::type_mismatch, "[4]"));
  EXPECT_TRUE(refused(decode_into(counting_wire({3}), matrix.row(0)), ErrorCode::type_mismatch,
                      "shape [1,2], found one of shape [3]"));
  EXPECT_TRUE(refused(decode_into(tf_header(1, {1 << 20, 1 << 20}), matrix),
                      ErrorCode::limit_exceeded, "max_fill_bytes"));
  EXPECT_EQ(matrix, Eigen::MatrixXf::Ones(2, 2));
}

TEST(Destination, AMatrixThatHoldsTheInputIsRefused) {
  const std::string wire = counting_wire({2, 3});
  Eigen::MatrixXf matrix(10, 10);
  wire.copy(reinterpret_cast<char*>(matrix.data() + 7), wire.size());
  EXPECT_TRUE(refused(decode_into(Input(matrix.data() + 7, wire.size()), matrix),
                      ErrorCode::unsupported, "overlaps"));
}

TEST(Destination, ABufferHasAnyAlignmentAndNamesItsOwnDtype) {
  std::vector<std::byte> memory(31, std::byte{0xff});
  const std::span<std::byte> odd = std::span(memory).subspan(1);
  const std::string wire = counting_wire({2, 3}, DType::int64, Encoding::typed);
  ASSERT_TRUE(
      succeeded(decode_into(wire, Buffer{DType::int32, odd}, {.convert_to = DType::int32})));
  EXPECT_EQ(odd[20], std::byte{5});
  EXPECT_EQ(odd[24], std::byte{0xff});
  EXPECT_TRUE(refused(decode_into(wire, Buffer{DType::int64, odd}), ErrorCode::buffer_too_small));
  EXPECT_TRUE(refused(decode_into(counting_wire({2}, DType::qint8), Buffer{DType::int8, odd}),
                      ErrorCode::type_mismatch, "of int8, found one of qint8"));
  EXPECT_TRUE(refused(decode_into(tf_header(7, {1}), Buffer{DType::string, odd}),
                      ErrorCode::unsupported, "use a Tensor"));
}

}  // namespace
}  // namespace tensorwire::test
