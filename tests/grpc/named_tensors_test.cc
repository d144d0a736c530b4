#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "grpc/calls.h"
#include "tensorwire/eigen.h"
#include "tensorwire/eigen_tensor.h"

namespace tensorwire::test {
namespace {

template <class T>
concept LendsItsTensors =
    requires(T&& named) { std::forward<T>(named).find("x"); } || requires(T&& named) {
      std::forward<T>(named).view("x");
    } || requires(T&& named) { std::forward<T>(named).template matrix<float>(""); };

static_assert(LendsItsTensors<const NamedTensors&>);
static_assert(!LendsItsTensors<NamedTensors>, "it would dangle");

TEST(NamedTensors, TakeOverWhatIsOwnedAndCopyWhatIsNot) {
  Tensor tensor = Tensor::allocate(DType::float32, {4}).value();
  const std::byte* memory = tensor.bytes().data();
  NamedTensors named;
  named.set("copied", tensor).value();
  named.set("viewed", tensor.view()).value();
  named.set("moved", std::move(tensor));
  named.set("shared", *named.find("moved"));

  EXPECT_NE(named.view("copied")->bytes().data(), memory);
  EXPECT_NE(named.view("viewed")->bytes().data(), memory);
  EXPECT_EQ(named.view("moved")->bytes().data(), memory);
  EXPECT_EQ(named.view("shared")->bytes().data(), memory);
  EXPECT_TRUE(named.erase("copied"));
  EXPECT_FALSE(named.erase("copied"));
  EXPECT_EQ(named.size(), 3U);
}

TEST(NamedTensors, TakeAndGiveEigenObjects) {
  const Eigen::MatrixXf column_major{{1, 2, 3}, {4, 5, 6}};
  NamedTensors named;
  named.set("m", column_major).value();
  named.set("v", column_major.row(1)).value();

  EXPECT_EQ(named.matrix<float>("m").value()(0, 2), 3);
  EXPECT_EQ(named.vector<float>("v").value()(1), 5);
  EXPECT_EQ((named.tensor<float, 2>("m").value()(1, 0)), 4);
}

TEST(NamedTensors, ErrorsNameTheTensor) {
  NamedTensors named;
  named.set("a", counting<float>({2}));
  named.set("b", counting<float>({2}));

  const auto missing = named.vector<float>("c");
  ASSERT_FALSE(missing);
  EXPECT_EQ(missing.error().code, ErrorCode::not_found);
  EXPECT_EQ(missing.error().message, R"(no tensor is named "c"; found "a", "b")");

  const auto wrong_rank = named.matrix<float>("b");
  ASSERT_FALSE(wrong_rank);
  EXPECT_EQ(wrong_rank.error().code, ErrorCode::type_mismatch);
  EXPECT_TRUE(wrong_rank.error().message.starts_with(R"(tensor "b": )"));
}

}  // namespace
}  // namespace tensorwire::test
