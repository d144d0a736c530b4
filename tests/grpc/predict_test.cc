#include <gtest/gtest.h>

#include <stdexcept>

#include "grpc/calls.h"
#include "support/loopback.h"

namespace tensorwire::test {
namespace {

struct Predict : testing::Test {
  PredictService::Handler handler = echo;
  PredictService service{[this](auto&&... arguments) { return handler(arguments...); },
                         {.on_error = [](const std::string&) {}}};
  Loopback server{service};
  PredictClient client{server.channel()};
  PredictResponse response;
};

TEST_F(Predict, ARequestCanBeSentAgainAndItsReplyReusesMemory) {
  const SharedTensor x = counting<float>({300, 1000});
  const PredictRequest request = request_of(x);
  ASSERT_TRUE(is(call(client, request, response), grpc::OK));
  const void* memory = response.outputs.view("x")->bytes().data();

  ASSERT_TRUE(is(call(client, request, response), grpc::OK));
  EXPECT_EQ(response.model, request.model);
  EXPECT_TRUE(same_tensor(response.outputs.find("x"), x));
  EXPECT_EQ(response.outputs.view("x")->bytes().data(), memory);
}

TEST_F(Predict, TensorsThatEitherEndKeepsOutliveTheNextCall) {
  SharedTensor kept_input;
  handler = [&](auto& context, const PredictRequest& request, PredictResponse& reply) {
    if (kept_input.owner() == nullptr) kept_input = *request.inputs.find("x");
    return echo(context, request, reply);
  };
  const SharedTensor first = counting<float>({1000});
  ASSERT_TRUE(is(call(client, request_of(first), response), grpc::OK));
  const SharedTensor kept_output = *response.outputs.find("x");
  ASSERT_TRUE(is(call(client, request_of(counting<float>({1000}, 5)), response), grpc::OK));
  EXPECT_TRUE(same_tensor(&kept_input, first));
  EXPECT_TRUE(same_tensor(&kept_output, first));
}

TEST_F(Predict, NothingOfOneCallShowsInTheNext) {
  PredictRequest first = request_of(counting<float>({4}));
  first.model.version = 3;
  first.output_filter = {"x"};
  ASSERT_TRUE(is(call(client, first, response), grpc::OK));
  ASSERT_TRUE(is(call(client, {}, response), grpc::OK));
  EXPECT_EQ(response.model, ModelSpec());
  EXPECT_TRUE(response.outputs.empty());
}

TEST_F(Predict, TheOutputFilterIsApplied) {
  PredictRequest request = request_of(counting<float>({4}));
  request.inputs.set("y", counting<float>({4}));
  request.output_filter = {"y"};
  ASSERT_TRUE(is(call(client, request, response), grpc::OK));
  EXPECT_EQ(response.outputs.size(), 1U);
  EXPECT_NE(response.outputs.find("y"), nullptr);

  request.output_filter = {"z"};
  EXPECT_TRUE(is(call(client, request, response), grpc::INVALID_ARGUMENT, R"(named "z")"));
}

TEST_F(Predict, ClientOptionsConvertBothWays) {
  const PredictClient converting(server.channel(), {.encode = {.convert_to = DType::float16},
                                                    .decode = {.convert_to = DType::float64}});
  ASSERT_TRUE(is(call(converting, request_of(counting<float>({1}, 2049)), response), grpc::OK));
  EXPECT_TRUE(same_tensor(response.outputs.find("x"), counting<double>({1}, 2048)));
}

TEST_F(Predict, AHandlerThatFailsDoesNotStopTheServer) {
  const PredictRequest request = request_of(counting<float>({4}));
  handler = [](auto&...) { return grpc::Status(grpc::NOT_FOUND, "no model"); };
  EXPECT_TRUE(is(call(client, request, response), grpc::NOT_FOUND, "no model"));

  handler = [](auto&, const PredictRequest& sent, auto&) {
    sent.inputs.view("absent").value();
    return grpc::Status::OK;
  };
  EXPECT_TRUE(is(call(client, request, response), grpc::INVALID_ARGUMENT, "absent"));

  handler = [](auto&...) -> grpc::Status { throw std::runtime_error("broken"); };
  EXPECT_TRUE(is(call(client, request, response), grpc::INTERNAL));

  handler = [](auto&, auto&, PredictResponse& reply) {
    reply.outputs.set("\xff", counting<float>({1}));
    return grpc::Status::OK;
  };
  EXPECT_TRUE(is(call(client, request, response), grpc::INTERNAL, "internal error"));

  handler = echo;
  EXPECT_TRUE(is(call(client, request, response), grpc::OK));
}

TEST_F(Predict, ARequestThatCannotBeWrittenSaysWhy) {
  EXPECT_TRUE(is(call(client, {.model = {.version = 1, .version_label = "a"}}, response),
                 grpc::INVALID_ARGUMENT, "both version 1 and version label"));
  EXPECT_TRUE(is(call(client, {.model = {.name = "\xff"}}, response), grpc::INVALID_ARGUMENT,
                 "is not UTF-8"));
}

TEST_F(Predict, TheDefaultSizeLimitIsExplainedForTheEndThatHasIt) {
  PredictRequest request = request_of(counting<float>({1 << 20}));
  request.output_filter = {"x"};
  const PredictClient strict_client(server.channel(Loopback::grpc_default_limit));
  EXPECT_TRUE(is(call(strict_client, request, response), grpc::RESOURCE_EXHAUSTED,
                 "channel's limit: to raise it, call grpc::ChannelArguments::SetMax"));

  PredictService second_service(echo);
  const Loopback strict_server(second_service, Loopback::grpc_default_limit);
  EXPECT_TRUE(is(call(PredictClient(strict_server.channel()), request, response),
                 grpc::RESOURCE_EXHAUSTED, "grpc::ServerBuilder::SetMaxReceiveMessageSize"));
}

TEST_F(Predict, TheSizeLimitIsExplainedForCompressedMessagesToo) {
  PredictRequest request = request_of(Tensor::allocate(DType::float32, {2 << 20}).value());
  request.output_filter = {"x"};
  handler = [](grpc::ServerContext& context, auto& sent, auto& reply) {
    context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
    return echo(context, sent, reply);
  };
  const PredictClient strict_client(server.channel(Loopback::grpc_default_limit));
  EXPECT_TRUE(is(call(strict_client, request, response), grpc::RESOURCE_EXHAUSTED,
                 "channel's limit: to raise it, call grpc::ChannelArguments::SetMax"));

  PredictService second_service(echo);
  const Loopback strict_server(second_service, Loopback::grpc_default_limit);
  grpc::ClientContext context;
  context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  EXPECT_TRUE(is(PredictClient(strict_server.channel()).predict(context, request, response),
                 grpc::RESOURCE_EXHAUSTED, "grpc::ServerBuilder::SetMaxReceiveMessageSize"));
}

TEST_F(Predict, AMovedFromClientStillWorks) {
  const PredictClient other = std::move(client);  // NOLINT(performance-move-const-arg)
  EXPECT_TRUE(is(call(other, {}, response), grpc::OK));
  EXPECT_TRUE(is(call(client, {}, response), grpc::OK));  // NOLINT(bugprone-use-after-move)
}

TEST_F(Predict, CompressedMessagesAreRead) {
  const SharedTensor x = counting<std::int64_t>({20'000});
  handler = [](grpc::ServerContext& context, auto& request, auto& reply) {
    context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
    return echo(context, request, reply);
  };
  grpc::ClientContext context;
  context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  ASSERT_TRUE(is(client.predict(context, request_of(x), response), grpc::OK));
  EXPECT_TRUE(same_tensor(response.outputs.find("x"), x));
}

}  // namespace
}  // namespace tensorwire::test
