#include <gtest/gtest.h>

#include "support/assertions.h"
#include "support/slices.h"
#include "support/wire.h"
#include "tensorwire/eigen.h"
#include "tensorwire/message.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::test {
namespace {

TEST(Destination, ATensorInsideASlicedRequestGoesStraightToItsPlace) {
  const std::string request =
      bytes_field(2, bytes_field(1, "x") + bytes_field(2, tf_floats({1, 2, 3})));
  const Sliced sliced = Sliced::every(request, 5);
  const auto refs =
      find_tensors(sliced.slices(), *proto::serving::PredictRequest::descriptor()).value();
  const TensorRef& x = refs.at(0);

  Eigen::MatrixXd batch = Eigen::MatrixXd::Zero(2, 3);
  EXPECT_TRUE(refused(x.decode_into(batch.row(1)), ErrorCode::type_mismatch, "inputs[\"x\"]"));
  EXPECT_TRUE(refused(x.decode_into(batch.col(1), {.convert_to = DType::float64}),
                      ErrorCode::type_mismatch, "[3]"));
  EXPECT_EQ(batch.sum(), 0);
  EXPECT_TRUE(succeeded(x.decode_into(batch.row(1), {.convert_to = DType::float64})));
  EXPECT_EQ(batch, (Eigen::MatrixXd{{0, 0, 0}, {1, 2, 3}}));

  std::vector<float> engine(3);
  EXPECT_TRUE(
      succeeded(x.decode_into(Buffer{DType::float32, std::as_writable_bytes(std::span(engine))})));
  EXPECT_EQ(engine, (std::vector<float>{1, 2, 3}));
}

}  // namespace
}  // namespace tensorwire::test
