#include <gtest/gtest.h>

#include <numeric>

#include "api/compiles.h"
#include "support/assertions.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

NEEDS_A_VARIABLE(Tensor, get().rows(0, 1));
NEEDS_A_VARIABLE(Tensor, get().reshaped({1}));

Tensor three_by_two() {
  Tensor tensor = Tensor::allocate(DType::int32, {3, 2}).value();
  const auto values = tensor.values<int>().value();
  std::iota(values.begin(), values.end(), 0);
  return tensor;
}

TEST(Parts, ReshapingKeepsTheElementsWhereTheyAre) {
  Tensor tensor = three_by_two();
  const void* const start = tensor.bytes().data();
  EXPECT_EQ(tensor.reshaped({6}).value().bytes().data(), start);
  ASSERT_TRUE(succeeded(tensor.reshape({2, 1, 3})));
  EXPECT_EQ(tensor.bytes().data(), start);
  EXPECT_TRUE(refused(tensor.reshape({4}), ErrorCode::invalid_tensor, "of [2,1,3], found [4]"));
  EXPECT_TRUE(refused(tensor.reshape({-2, -3}), ErrorCode::invalid_tensor, "negative"));
  EXPECT_EQ(tensor.shape(), (Shape{2, 1, 3}));
}

TEST(Parts, RowsAreCheckedAndKeepTheOwnerAlive) {
  const SharedTensor last = SharedTensor(three_by_two()).rows(1, 2).value();
  EXPECT_EQ(last.shape(), (Shape{2, 2}));
  EXPECT_EQ(elements<int>(last), (std::vector{2, 3, 4, 5}));
  EXPECT_EQ(last.rows(2, 0).value().shape(), (Shape{0, 2}));
  EXPECT_FALSE(last.rows(1, 2) || last.rows(3, 0) || last.rows(1, SIZE_MAX));
  EXPECT_FALSE(last.rows(0, 1).value().reshaped({2}).value().rows(0, 1)->shape() != Shape{1});
  EXPECT_FALSE(SharedTensor(Tensor::allocate(DType::int8, {}).value()).rows(0, 0));
}

TEST(Parts, RowsOfStringsEncodeAsAnyOtherStrings) {
  const std::string long_text(60, 'x');
  const Tensor all = Tensor::from_strings({"a", "bc", long_text, "", "def", "def"}, {3, 2}).value();
  const Tensor expected = Tensor::from_strings({long_text, "", "def", "def"}, {2, 2}).value();
  const TensorView part = all.rows(1, 2).value();
  EXPECT_EQ(identity(part), identity(expected));
  EXPECT_EQ(identity(part.rows(1, 1).value()), identity(expected.rows(1, 1).value()));
  for (const Encoding encoding : {Encoding::raw, Encoding::typed, Encoding::compact}) {
    EXPECT_EQ(encode(part, {.encoding = encoding}).value(),
              encode(expected, {.encoding = encoding}).value());
  }
}

TEST(MovedFrom, AViewIsEmpty) {
  const Tensor tensor = three_by_two();
  std::vector<TensorView> views(2, tensor.view());
  TensorView taken = std::move(views[0]);
  taken = std::move(views[1]);
  for (const TensorView& view : views) EXPECT_EQ(outcome(to_tensor(view)), identity(Tensor()));
  EXPECT_EQ(identity(taken), identity(tensor));
}

}  // namespace
}  // namespace tensorwire::test
