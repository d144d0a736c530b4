// Requests and responses as bytes, with no gRPC.

#include "tensorwire/requests.h"

#include "message/graphs.h"
#include "tensorwire/inference.pb.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::test {
namespace {

template <class M>
NamedTensors& tensors_in(M& message) {
  if constexpr (requires { message.inputs; }) {
    return message.inputs;
  } else {
    return message.outputs;
  }
}

template <class M>
class RequestBytes : public testing::Test {
 protected:
  static M holding(const std::vector<float>& values) {
    M message;
    tensors_in(message).set("x", floats(values));
    return message;
  }
};

using ServingMessages =
    testing::Types<tensorwire::PredictRequest, PredictResponse, InferRequest, InferResponse>;
TYPED_TEST_SUITE(RequestBytes, ServingMessages, );

TYPED_TEST(RequestBytes, RoundTripInReusedMemory) {
  TypeParam read;
  const std::byte* first = nullptr;
  for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
    const std::string wire = to_bytes(this->holding({1, 2}), {.encoding = encoding}).value();
    ASSERT_TRUE(succeeded(from_bytes(wire, read)));
    const SharedTensor& x = *tensors_in(read).find("x");
    EXPECT_EQ(identity(x), identity(floats({1, 2})));
    if (first == nullptr) first = x.bytes().data();
    EXPECT_EQ(x.bytes().data(), first);
  }
}

TYPED_TEST(RequestBytes, AFailureNamesTheTensorAndLeavesTheMessageEmpty) {
  TypeParam read = this->holding({1});
  const auto outcome = from_bytes(to_bytes(this->holding({1, 2})).value(), read,
                                  {.limits = {.max_decoded_bytes = 7}});
  ASSERT_TRUE(refused(outcome, ErrorCode::limit_exceeded));
  EXPECT_EQ(outcome.error().tensor, "x");
  EXPECT_TRUE(tensors_in(read).empty());
}

TYPED_TEST(RequestBytes, NarrowingFollowsOutOfRange) {
  const TypeParam large = this->holding({1e9F});
  const auto written = to_bytes(large, {.convert_to = DType::float16});
  ASSERT_TRUE(refused(written, ErrorCode::lossy));
  EXPECT_EQ(written.error().tensor, "x");
  const auto clamped =
      to_bytes(large, {.convert_to = DType::float16, .out_of_range = OutOfRange::clamp});

  for (const Encoding encoding : {Encoding::raw, Encoding::typed}) {
    const std::string wire = to_bytes(large, {.encoding = encoding}).value();
    TypeParam read;
    EXPECT_TRUE(refused(from_bytes(wire, read, {.convert_to = DType::float16}), ErrorCode::lossy));
    from_bytes(wire, read, {.convert_to = DType::float16, .out_of_range = OutOfRange::clamp})
        .value();
    EXPECT_EQ(to_bytes(read).value(), clamped.value());
    const Tensor wide = convert(*tensors_in(read).find("x"), DType::float32).value();
    EXPECT_EQ(elements<float>(wide), std::vector<float>{65504});
  }
}

TYPED_TEST(RequestBytes, MayLieInTheMessageThatTheyReplace) {
  const std::vector<float> values(300, 7);
  TypeParam outer;
  tensors_in(outer).set(
      "x", Tensor::from_strings({to_bytes(this->holding(values)).value()}, {1}).value());
  from_bytes(to_bytes(outer).value(), outer).value();
  ASSERT_TRUE(succeeded(from_bytes(tensors_in(outer).find("x")->bytes(), outer)));
  EXPECT_EQ(elements<float>(*tensors_in(outer).find("x")), values);
}

TEST(RequestsAsBytes, AreWhatProtobufReads) {
  tensorwire::PredictRequest request{.model = {.name = "m", .version = 3}, .output_filter = {"y"}};
  request.inputs.set("x", floats(std::vector<float>(5000, 1)));
  proto::serving::PredictRequest parsed;
  ASSERT_TRUE(parsed.ParseFromString(to_bytes(request).value()));
  EXPECT_EQ(parsed.model_spec().version().value(), 3);
  EXPECT_EQ(parsed.inputs().at("x").tensor_content().size(), 20'000U);
  const Parts parts = to_parts(request).value();
  EXPECT_EQ(parts.slices()[1].data(), request.inputs.find("x")->bytes().data());
}

TEST(RequestsAsBytes, AKServeValueThatDoesNotFitKeepsItsLowBitsOnlyIfLenient) {
  proto::inference::ModelInferRequest sent;
  auto& input = *sent.add_inputs();
  input.set_name("x");
  input.set_datatype("UINT8");
  input.mutable_contents()->add_uint_contents(939);
  const std::string wire = sent.SerializeAsString();
  InferRequest read;
  EXPECT_TRUE(
      refused(from_bytes(wire, read, {.out_of_range = OutOfRange::clamp}), ErrorCode::lossy));
  ASSERT_TRUE(succeeded(from_bytes(wire, read, {.lenient = true})));
  EXPECT_EQ(elements<std::uint8_t>(*read.inputs.find("x")), std::vector<std::uint8_t>{171});
}

}  // namespace
}  // namespace tensorwire::test
