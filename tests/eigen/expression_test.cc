#include <gtest/gtest.h>

#include <Eigen/SparseCore>
#include <vector>

#include "eigen/checks.h"
#include "tensorwire/eigen.h"

namespace tensorwire::test {
namespace {

class Expression : public testing::Test {
 protected:
  Expression() { m << 1, 2, 3, 4, 5, 6, 7, 8, 9; }

  // Only through encode, since each more way takes as long again to compile.
  template <class S>
  static void expect_encodes_as(const S& source, const Shape& shape,
                                const std::vector<float>& expected) {
    expect_floats(decode(encode(source).value()).value(), shape, expected);
  }

  Eigen::MatrixXf m = Eigen::MatrixXf(3, 3);
};

TEST_F(Expression, IndexedViews) {
  using Eigen::indexing::all, Eigen::indexing::last;
  expect_reads_as(m(Eigen::seq(0, last, 2), all), {2, 3}, {1, 2, 3, 7, 8, 9});
  expect_encodes_as(m(Eigen::seq(last, 1, -1), 0), {2}, {7, 4});
  expect_encodes_as(m(all, std::vector{2, 2}), {3, 2}, {3, 3, 6, 6, 9, 9});
}

TEST_F(Expression, RearrangedElements) {
  expect_encodes_as(m.leftCols(2).reshaped(2, 3), {2, 3}, {1, 7, 5, 4, 2, 8});
  expect_encodes_as(m.topRows(2).reshaped<Eigen::RowMajor>(), {6}, {1, 2, 3, 4, 5, 6});
  expect_encodes_as(m.reshaped(), {9}, {1, 4, 7, 2, 5, 8, 3, 6, 9});
  expect_encodes_as(m.row(0).replicate(2, 1), {2, 3}, {1, 2, 3, 1, 2, 3});
  expect_encodes_as(m.reverse(), {3, 3}, {9, 8, 7, 6, 5, 4, 3, 2, 1});
  using Spread = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::Map<const Eigen::MatrixXf, 0, Spread> corners(m.data(), 2, 2, Spread(6, 2));
  expect_encodes_as(corners, {2, 2}, {1, 3, 7, 9});
  expect_encodes_as(corners.diagonal(), {2}, {1, 9});
}

TEST_F(Expression, MatricesThatAreNotDense) {
  expect_reads_as(m.triangularView<Eigen::UnitUpper>(), {3, 3}, {1, 2, 3, 0, 1, 6, 0, 0, 1});
  expect_encodes_as(m.selfadjointView<Eigen::Lower>(), {3, 3}, {1, 4, 7, 4, 5, 8, 7, 8, 9});
  expect_encodes_as(m.col(0).head(2).asDiagonal(), {2, 2}, {1, 0, 0, 4});

  Eigen::SparseMatrix<float> sparse(2, 3);
  sparse.insert(1, 0) = 5;
  expect_encodes_as(sparse, {2, 3}, {0, 0, 0, 5, 0, 0});

  const Eigen::PermutationMatrix<3> cycle(Eigen::Vector3i(1, 2, 0));
  expect_floats(convert(cycle, DType::float32).value(), {3, 3}, {0, 0, 1, 1, 0, 0, 0, 1, 0});
}

TEST_F(Expression, ComputedElements) {
  expect_encodes_as(m.topRows(2).lazyProduct(m.leftCols(2)), {2, 2}, {30, 36, 66, 81});
  expect_encodes_as(m.colwise().sum(), {3}, {12, 15, 18});
  expect_encodes_as(Eigen::MatrixXf::Identity(2, 3), {2, 3}, {1, 0, 0, 0, 1, 0});
}

}  // namespace
}  // namespace tensorwire::test
