// KServe's ModelInfer: our ends against each other, against generated stubs, and on other
// libraries' messages.

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

#include "grpc/calls.h"
#include "grpc/infer_reference.h"
#include "grpc/raw_calls.h"
#include "stubs/inference_service.grpc.pb.h"
#include "support/corpus.h"
#include "support/loopback.h"
#include "support/random_tensor.h"

namespace tensorwire::test {
namespace {

namespace kserve = proto::inference;
using ::inference::GRPCInferenceService;

NamedTensors every_datatype(bool with_halves, std::mt19937_64& random) {
  NamedTensors tensors;
  for (const auto& [name, dtype] : kserve_datatypes()) {
    if (!with_halves && (dtype == DType::float16 || dtype == DType::bfloat16)) continue;
    tensors.set(name, random_tensor(dtype, random_shape(random), random));
  }
  return tensors;
}

const InferParameters every_parameter{{"bool", false},
                                      {"int64", std::int64_t{-3}},
                                      {"string", std::string("é")},
                                      {"double", 0.25},
                                      {"uint64", UINT64_MAX}};

/// Echoes by protobuf alone: a request's tensors are a response's, but for the raw field's number.
struct GeneratedInferService : GRPCInferenceService::Service {
  grpc::Status ModelInfer(grpc::ServerContext*, const kserve::ModelInferRequest* request,
                          kserve::ModelInferResponse* response) override {
    seen = *request;
    for (const auto& input : request->inputs()) {
      EXPECT_TRUE(response->add_outputs()->ParseFromString(input.SerializeAsString()));
    }
    *response->mutable_raw_output_contents() = request->raw_input_contents();
    *response->mutable_parameters() = request->parameters();
    response->set_id(request->id());
    return grpc::Status::OK;
  }

  kserve::ModelInferRequest seen;
};

struct InferStubs : testing::Test {
  GeneratedInferService generated;
  Loopback server{generated};
  InferResponse response;
  std::mt19937_64 random{1};
};

TEST_F(InferStubs, EveryDatatypeKeepsItsBitsBetweenOurEndsAndGeneratedOnes) {
  for (int i = 0; i < 16; ++i) {
    const EncodeOptions options{.encoding = static_cast<Encoding>(i % 4)};
    const bool with_halves = i / 4 == 0;
    const InferRequest request{.model = "m", .inputs = every_datatype(with_halves, random)};
    const InferClient client(server.channel(), {.encode = options});
    ASSERT_TRUE(is(call(client, request, response), grpc::OK));
    EXPECT_TRUE(reference_tensors(generated.seen) == identities_of(request.inputs));
    EXPECT_TRUE(identities_of(response.outputs) == identities_of(request.inputs));

    const bool is_raw = generated.seen.raw_input_contents_size() != 0;
    if (options.encoding != Encoding::compact) {
      EXPECT_EQ(is_raw, with_halves || options.encoding != Encoding::typed);
    }
    for (const auto& input : generated.seen.inputs()) EXPECT_EQ(input.has_contents(), !is_raw);

    InferService service(echo_infer, {.encode = options});
    const Loopback ours(service);
    kserve::ModelInferResponse reply;
    const auto stub = GRPCInferenceService::NewStub(ours.channel());
    ASSERT_TRUE(is(stub->ModelInfer(&Once().get(), generated.seen, &reply), grpc::OK));
    EXPECT_TRUE(reference_tensors(reply) == identities_of(request.inputs));
    EXPECT_EQ(reply.raw_output_contents_size() != 0, is_raw);
  }
}

TEST_F(InferStubs, CompactIsTheSmallerForm) {
  const InferClient client(server.channel(), {.encode = {.encoding = Encoding::compact}});
  ASSERT_TRUE(is(call(client, infer_request_of(counting<std::int64_t>({99})), response), grpc::OK));
  EXPECT_EQ(generated.seen.raw_input_contents_size(), 0);
  ASSERT_TRUE(is(call(client, infer_request_of(counting<int>({9}, -99)), response), grpc::OK));
  EXPECT_EQ(generated.seen.raw_input_contents_size(), 1);
}

TEST_F(InferStubs, NamesAndParametersTravelBothWays) {
  InferRequest request = infer_request_of(counting<float>({1}));
  request.version = "7";
  request.id = "call";
  request.outputs = {"x"};
  request.parameters = every_parameter;
  request.input_parameters["x"]["content_type"] = "np";
  request.output_parameters["x"]["classification"] = 3;
  ASSERT_TRUE(is(call(InferClient(server.channel()), request, response), grpc::OK));

  const kserve::ModelInferRequest& seen = generated.seen;
  EXPECT_EQ(seen.model_name() + seen.model_version() + seen.id(), "model7call");
  EXPECT_TRUE(seen.parameters().at("bool").has_bool_param());
  EXPECT_EQ(seen.parameters().at("int64").int64_param(), -3);
  EXPECT_EQ(seen.parameters().at("double").double_param(), 0.25);
  EXPECT_EQ(seen.parameters().at("uint64").uint64_param(), UINT64_MAX);
  EXPECT_EQ(seen.inputs(0).parameters().at("content_type").string_param(), "np");
  EXPECT_EQ(seen.outputs(0).parameters().at("classification").int64_param(), 3);
  EXPECT_EQ(response.id, "call");
  EXPECT_EQ(response.parameters, every_parameter);
  EXPECT_EQ(response.output_parameters, request.input_parameters);
}

struct Infer : testing::Test {
  InferService::Handler handler = echo_infer;
  InferService service{[this](auto&&... arguments) { return handler(arguments...); }};
  Loopback server{service};
  InferClient client{server.channel()};
  InferResponse response;

  grpc::Status send(const kserve::ModelInferRequest& request) {
    return GRPCInferenceService::NewStub(server.channel())
        ->ModelInfer(&Once().get(), request, &reply);
  }
  kserve::ModelInferResponse reply;
};

TEST_F(Infer, TheHandlerSeesTheWholeRequestAndNothingOfTheLast) {
  InferRequest seen;
  handler = [&](auto& context, const InferRequest& got, auto& answer) {
    return echo_infer(context, seen = got, answer);
  };
  InferRequest request = infer_request_of(counting<float>({1}));
  request.version = "7";
  request.id = "call";
  request.outputs = {"x"};
  request.parameters = request.input_parameters["x"] = every_parameter;
  request.output_parameters["x"]["classification"] = 3;
  ASSERT_TRUE(is(call(client, request, response), grpc::OK));
  EXPECT_EQ(seen.outputs, request.outputs);
  EXPECT_EQ(seen.output_parameters, request.output_parameters);
  EXPECT_EQ(response.model + response.version + response.id, "model7call");
  EXPECT_EQ(response.parameters, every_parameter);
  EXPECT_EQ(response.output_parameters, request.input_parameters);

  ASSERT_TRUE(is(call(client, {}, response), grpc::OK));
  EXPECT_EQ(response.model + response.version + response.id, "");
  EXPECT_TRUE(response.outputs.empty() && response.parameters.empty() &&
              response.output_parameters.empty());
}

TEST_F(Infer, ALargeRawTensorIsSentWithNoCopyAndItsReplyReusesMemory) {
  const SharedTensor x = counting<float>({100'000});
  const void* sent = nullptr;
  InferService in_place([&](grpc::CallbackServerContext&, InferCall waiting) {
    sent = waiting.inputs()[0].view().value().bytes().data();
    waiting.finish({.outputs = waiting.decode_inputs().value()});
  });
  const Loopback second(in_place);
  const InferClient direct(second.in_process_channel());
  ASSERT_TRUE(is(call(direct, infer_request_of(x), response), grpc::OK));
  EXPECT_EQ(sent, x.bytes().data());
  const void* memory = response.outputs.view("x")->bytes().data();
  ASSERT_TRUE(is(call(direct, infer_request_of(x), response), grpc::OK));
  EXPECT_EQ(response.outputs.view("x")->bytes().data(), memory);
  EXPECT_TRUE(same_tensor(response.outputs.find("x"), x));
}

TEST_F(Infer, OnlyTheOutputsAskedForAreSentAndInThatOrder) {
  kserve::ModelInferRequest request;
  for (const char* name : {"a", "b", "c"}) {
    auto& input = *request.add_inputs();
    input.set_name(name);
    input.set_datatype("UINT8");
    (*input.mutable_parameters())["p"].set_bool_param(true);
    request.add_raw_input_contents(name);
  }
  for (const char* name : {"c", "a", "c"}) request.add_outputs()->set_name(name);
  ASSERT_TRUE(is(send(request), grpc::OK));
  ASSERT_EQ(reply.outputs_size(), 2);
  EXPECT_EQ(reply.outputs(0).name() + reply.raw_output_contents(0) + reply.outputs(1).name(),
            "cca");

  (*request.mutable_outputs(0)->mutable_parameters())["shared_memory_region"].set_string_param("r");
  EXPECT_TRUE(is(send(request), grpc::INVALID_ARGUMENT, R"("c" is wanted in shared memory)"));
  request.clear_outputs();
  request.add_outputs()->set_name("z");
  EXPECT_TRUE(is(send(request), grpc::INVALID_ARGUMENT, R"(named "z")"));
  request.mutable_inputs(2)->set_name("a");
  EXPECT_TRUE(is(send(request), grpc::INVALID_ARGUMENT, R"(inputs[0] "a": a later tensor)"));
}

TEST_F(Infer, NoListInARequestIsLongerThanTheLimitOnTensors) {
  kserve::ModelInferRequest outputs;
  kserve::ModelInferRequest parameters;
  for (std::size_t i = 0; i <= request_limits.max_tensors; ++i) {
    outputs.add_outputs();
    (*parameters.mutable_parameters())[std::to_string(i)];
  }
  EXPECT_TRUE(is(send(outputs), grpc::INVALID_ARGUMENT, "max_tensors"));
  EXPECT_TRUE(is(send(parameters), grpc::INVALID_ARGUMENT, "max_tensors"));
}

TEST_F(Infer, ClientOptionsConvertBothWays) {
  const InferClient converting(server.channel(), {.encode = {.convert_to = DType::float16},
                                                  .decode = {.convert_to = DType::float64}});
  ASSERT_TRUE(
      is(call(converting, infer_request_of(counting<float>({1}, 2049)), response), grpc::OK));
  EXPECT_TRUE(same_tensor(response.outputs.find("x"), counting<double>({1}, 2048)));
}

TEST_F(Infer, ARequestThatCannotBeWrittenSaysWhy) {
  const auto refusal = [&](const InferRequest& request, std::string_view words) {
    return is(call(client, request, response), grpc::INVALID_ARGUMENT, words);
  };
  EXPECT_TRUE(refusal(infer_request_of(Tensor::allocate(DType::complex64, {1}).value()),
                      R"(inputs[0] "x": dtype complex64 has no counterpart)"));
  EXPECT_TRUE(refusal({.id = "\xff"}, "is not UTF-8"));
  EXPECT_TRUE(refusal({.input_parameters = {{"y", {}}}}, R"("y", which is not among the inputs)"));
  EXPECT_TRUE(
      refusal({.outputs = {"y"}, .output_parameters = {{"y", {{"shared_memory_region", "r"}}}}},
              "shared memory"));
}

struct InferOutsideFiles : Infer {
  void SetUp() override {
    if (!std::filesystem::exists(outside_data())) GTEST_SKIP() << "no corpus at " << folder;
  }

  /// Gives a request to our service, and a response to our client.
  grpc::Status read(const std::string& file, const std::string& type) {
    const grpc::ByteBuffer wire = cut_randomly(file_content(folder / file), random);
    if (type.ends_with("Response")) {
      replayer.reply = wire;
      return call(InferClient(replaying.in_process_channel()), {}, response);
    }
    handler = [&](auto&, const InferRequest& request, auto&) {
      response.outputs = request.inputs;
      return grpc::Status(grpc::ABORTED, "seen");
    };
    grpc::ByteBuffer unused;
    const grpc::Status status = raw_call(*server.in_process_channel(), wire, unused, infer_path);
    return status.error_code() == grpc::ABORTED ? grpc::Status::OK : status;
  }

  const std::filesystem::path folder = outside_data() / "kserve";
  std::mt19937_64 random{2};
  RawService replayer{infer_path};
  Loopback replaying{replayer};
};

TEST_F(InferOutsideFiles, MatchTheManifest) {
  std::size_t matched = 0;
  for (const auto& row : read_table(folder / "manifest.tsv")) {
    if (row[1].find("Stream") != std::string::npos) continue;
    const grpc::Status status = read(row[0], row[1]);
    if (row[0].find("shared_memory") != std::string::npos) {
      EXPECT_TRUE(is(status, grpc::INVALID_ARGUMENT, "shared memory"));
      continue;
    }
    ASSERT_TRUE(is(status, grpc::OK)) << row[0];
    if (row[2] == "-") continue;
    const TensorView tensor = response.outputs.view(row[2]).value();
    EXPECT_EQ(std::string(to_string(tensor.dtype())) + to_string(tensor.shape()) + checksum(tensor),
              row[3] + row[4] + row[5])
        << row[0];
    ++matched;
  }
  EXPECT_GT(matched, 300U);
}

TEST_F(InferOutsideFiles, AreRefusedIfTheyAreBad) {
  for (const auto& row : read_table(folder / "errors.tsv")) {
    const auto code = row[1].ends_with("Response") ? grpc::INTERNAL : grpc::INVALID_ARGUMENT;
    EXPECT_TRUE(is(read(row[0], row[1]), code)) << row[0];
  }
}

TEST_F(InferOutsideFiles, GiveTheirMetadata) {
  RawService describer("/inference.GRPCInferenceService/ModelMetadata");
  const Loopback describing(describer);
  std::map<std::string, std::string> expected;
  for (const auto& row : read_table(folder / "metadata.tsv")) {
    expected[row[0]] += row[2] + row[3] + row[4] + row[5];
  }
  ASSERT_EQ(expected.size(), 2U);
  for (const auto& [file, rows] : expected) {
    describer.reply = cut_randomly(file_content(folder / file), random);
    ModelMetadata model;
    ASSERT_TRUE(is(InferClient(describing.channel()).metadata(Once().get(), "m", model), grpc::OK));
    std::string found;
    for (const auto* tensors : {&model.inputs, &model.outputs}) {
      for (const TensorMetadata& tensor : *tensors) {
        found += (tensors == &model.inputs ? "input" : "output") + tensor.name +
                 std::string(to_string(tensor.dtype.value())) + to_string(tensor.shape);
      }
    }
    EXPECT_EQ(found, rows);
  }
}

}  // namespace
}  // namespace tensorwire::test
