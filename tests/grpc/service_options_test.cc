// What a service does with its options, and how a server is started.

#include <gtest/gtest.h>

#include <atomic>
#include <string>

#include "grpc/calls.h"
#include "support/loopback.h"

namespace tensorwire::test {
namespace {

const std::vector<ModelMetadata> served{
    {.name = "m",
     .versions = {"1"},
     .inputs = {{"x", DType::int32, {-1}}},
     .version_labels = {"old"}},
    {.name = "m", .versions = {"2"}, .inputs = {{"x", DType::float32, {-1, 2}}}},
    {.name = "any"}};

// Runs `check(send)` on a service of each form, whose handler must see only what is answered OK.
template <class Service, class Client, class Response, class Check>
void on_both_forms(Check check) {
  std::atomic<int> handled = 0;
  Service blocking([&](auto&, const auto&, auto&) { return ++handled, grpc::Status::OK; },
                   {.models = served});
  Service waiting([&](auto&, auto got) { ++handled, got.finish(grpc::Status::OK); },
                  {.models = served});
  for (Service* service : {&blocking, &waiting}) {
    const Loopback server(*service);
    check([&](auto request, const SharedTensor& x, const char* name = "x") {
      if (name != nullptr) request.inputs.set(name, x);
      Response response;
      handled = 0;
      grpc::Status status = call(Client(server.channel()), request, response);
      EXPECT_EQ(handled, status.ok() ? 1 : 0);
      return status;
    });
  }
}

TEST(ServedModels, AreEnforcedOnInferRequests) {
  on_both_forms<InferService, InferClient, InferResponse>([](auto send) {
    const SharedTensor pairs = counting<float>({3, 2});
    const InferRequest m{.model = "m"};
    EXPECT_TRUE(is(send(m, pairs), grpc::OK));
    EXPECT_TRUE(is(send(InferRequest{.model = "m", .version = "1"}, counting<int>({1})), grpc::OK));
    EXPECT_TRUE(is(send(InferRequest{.model = "any"}, pairs, "z"), grpc::OK));
    EXPECT_TRUE(is(send(InferRequest{.model = "n"}, pairs), grpc::NOT_FOUND, R"("n")"));
    EXPECT_TRUE(is(send(InferRequest{.model = "m", .version = "3"}, pairs), grpc::NOT_FOUND));
    EXPECT_TRUE(is(send(m, counting<float>({2, 3})), grpc::INVALID_ARGUMENT, "takes shape"));
    EXPECT_TRUE(is(send(m, counting<float>({2})), grpc::INVALID_ARGUMENT, "takes shape"));
    EXPECT_TRUE(is(send(m, counting<double>({3, 2})), grpc::INVALID_ARGUMENT, "takes float32"));
    EXPECT_TRUE(is(send(m, pairs, "z"), grpc::INVALID_ARGUMENT, R"(it takes "x")"));
    EXPECT_TRUE(is(send(m, pairs, nullptr), grpc::INVALID_ARGUMENT, "lacks"));
  });
}

TEST(ServedModels, AreEnforcedOnPredictRequests) {
  on_both_forms<PredictService, PredictClient, PredictResponse>([](auto send) {
    const auto ask = [&](const ModelSpec& model) {
      return send(PredictRequest{.model = model}, counting<int>({1}));
    };
    EXPECT_TRUE(is(ask({.name = "m", .version = 1}), grpc::OK));
    EXPECT_TRUE(is(ask({.name = "m", .version_label = "old"}), grpc::OK));
    EXPECT_TRUE(is(ask({.name = "any", .version = 7}), grpc::OK));
    EXPECT_TRUE(is(ask({.name = "m"}), grpc::INVALID_ARGUMENT, "takes float32"));
    EXPECT_TRUE(is(ask({.name = "n"}), grpc::NOT_FOUND));
    EXPECT_TRUE(is(ask({.name = "m", .version = 3}), grpc::NOT_FOUND, "version 3"));
    EXPECT_TRUE(is(ask({.name = "m", .version_label = "new"}), grpc::NOT_FOUND, "new"));
    EXPECT_TRUE(is(ask({.name = "m", .signature_name = "z"}), grpc::NOT_FOUND, "serving_default"));
  });
}

TEST(ServedModels, TakeWhatTheServiceConvertsToTheirDType) {
  InferService service(echo_infer, {.decode = {.convert_to = DType::float32}, .models = served});
  const Loopback server(service);
  InferRequest request{.model = "m"};
  request.inputs.set("x", counting<double>({3, 2}));
  InferResponse response;
  ASSERT_TRUE(is(call(InferClient(server.channel()), request, response), grpc::OK));
  EXPECT_TRUE(same_tensor(response.outputs.find("x"), counting<float>({3, 2})));
}

TEST(ServiceOptions, SettingOneKeepsTheOthers) {
  const DecodeOptions converting{.convert_to = DType::float32};
  for (const PredictServiceOptions& options :
       std::vector<PredictServiceOptions>{{.decode = {.convert_to = DType::float32}},
                                          {.decode = {.limits = {.max_depth = 5}}},
                                          {.decode = {.limits = request_limits}},
                                          {.decode = converting},
                                          {.encode = {.convert_to = DType::float64}}}) {
    EXPECT_EQ(options.encode.encoding, Encoding::typed);
    PredictService service(echo, options);
    const Loopback server(service);
    const PredictClient client(server.channel(), {.encode = {.encoding = Encoding::compact}});
    PredictResponse response;
    const auto zeros = request_of(Tensor::allocate(DType::float32, {17 << 20}).value());
    EXPECT_TRUE(is(call(client, zeros, response), grpc::INVALID_ARGUMENT, "is 67108864"));
  }
}

TEST(ServiceOptions, MayBeGivenAsTheGeneralOptions) {
  PredictServiceOptions options{.encode = EncodeOptions{.encoding = Encoding::raw}};
  options.decode = DecodeOptions{.limits = {.max_tensors = 3}};
  EXPECT_EQ(DecodeOptions(options.decode).limits.max_tensors, 3U);
  options.decode.limits = Limits();
  EXPECT_EQ(options.decode.limits.max_decoded_bytes, SIZE_MAX);
  options.encode = {.align = true};
  EXPECT_EQ(options.encode.encoding, Encoding::typed);
}

struct Started {
  explicit Started(int wanted_port, const ServerOptions& options = {}) {
    grpc::ServerBuilder builder;
    builder.AddListeningPort("127.0.0.1:" + std::to_string(wanted_port),
                             grpc::InsecureServerCredentials(), &port);
    if (auto started = start_server(builder.RegisterService(&service), options)) {
      server = std::move(*started);
    }
  }

  InferService service{echo_infer};
  int port = 0;
  std::unique_ptr<grpc::Server> server;
};

TEST(StartServer, FailsOnAPortThatIsInUse) {
  const Started first(0);
  ASSERT_NE(first.server, nullptr);
  EXPECT_EQ(Started(first.port).server, nullptr);
}

TEST(StartServer, TakesCompressedRequestsOnlyIfAskedTo) {
  for (const bool accepts : {false, true}) {
    const Started started(0, {.accept_compressed = accepts});
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    const InferClient client(
        grpc::CreateCustomChannel("ipv4:127.0.0.1:" + std::to_string(started.port),
                                  grpc::InsecureChannelCredentials(), arguments));
    const auto request = infer_request_of(Tensor::allocate(DType::uint8, {1 << 20}).value());
    InferResponse response;
    grpc::ClientContext context;
    context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
    EXPECT_TRUE(
        is(client.infer(context, request, response), accepts ? grpc::OK : grpc::UNIMPLEMENTED));
    EXPECT_TRUE(is(call(client, request, response), grpc::OK));
  }
}

}  // namespace
}  // namespace tensorwire::test
