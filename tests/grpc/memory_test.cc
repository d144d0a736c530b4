#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vector>

#include "grpc/calls.h"
#include "support/loopback.h"

namespace tensorwire::test {
namespace {

TEST(ServiceMemory, BoundsInputsThatAreOnlyImplied) {
  PredictService service(echo, {.memory = {.max_bytes_in_flight = 1 << 20}});
  const Loopback server(service);
  const PredictClient client(server.channel(), {.encode = {.encoding = Encoding::compact}});
  PredictResponse response;
  const auto send_zeros = [&](int size) {
    return call(client, request_of(Tensor::allocate(DType::float32, {size}).value()), response);
  };
  EXPECT_TRUE(is(send_zeros(1 << 18), grpc::RESOURCE_EXHAUSTED, "max_bytes_in_flight is 1048576"));
  EXPECT_TRUE(is(send_zeros(3 << 16), grpc::RESOURCE_EXHAUSTED, "cannot write the reply"));
  // Every charge comes back.
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(is(send_zeros(1 << 15), grpc::OK));
}

TEST(ServiceMemory, DoesNotCountInputsThatTheHandlerKeeps) {
  std::vector<NamedTensors> kept;
  const auto keep = [&](auto&, const PredictRequest& request, auto&) {
    kept.push_back(request.inputs);
    return grpc::Status::OK;
  };
  PredictService service(keep, {.memory = {.max_bytes_in_flight = 1 << 20}});
  const Loopback server(service);
  const PredictClient client(server.channel());
  PredictResponse response;
  for (int i = 0; i < 20; ++i) {
    ASSERT_TRUE(is(call(client, request_of(counting<int>({1 << 15}, i)), response), grpc::OK));
  }
  EXPECT_TRUE(same_tensor(kept[0].find("x"), counting<int>({1 << 15})));
}

// With no socket between them, what the service keeps of a request holds its own input memory.
TEST(ServiceMemory, AHandlerMayPassItsInputsOnToItsOwnServer) {
  std::optional<InferClient> inner;
  InferService service([&](auto& context, const InferRequest& request, InferResponse& response) {
    if (request.model != "outer") return echo_infer(context, request, response);
    return call(*inner, {.model = "inner", .inputs = request.inputs}, response);
  });
  const Loopback server(service);
  inner.emplace(server.in_process_channel());
  InferRequest request{.model = "outer"};
  for (int i = 0; i < 12; ++i) request.inputs.set(std::to_string(i), counting<int>({50'000}, i));
  const InferClient client(server.channel());
  InferResponse response;
  for (int i = 0; i < 8; ++i) {
    ASSERT_TRUE(is(call(client, request, response), grpc::OK));
    ASSERT_TRUE(same_tensor(response.outputs.find("7"), *request.inputs.find("7")));
  }
  inner.reset();
}

}  // namespace
}  // namespace tensorwire::test
