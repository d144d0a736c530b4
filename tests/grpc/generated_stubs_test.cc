// Each of our ends against the other end as protoc generates it.

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "grpc/calls.h"
#include "stubs/prediction_service.grpc.pb.h"
#include "support/loopback.h"

namespace tensorwire::test {
namespace {

namespace serving = proto::serving;
using tensorflow::serving::PredictionService;

proto::TensorProto& add_tensor(google::protobuf::Map<std::string, proto::TensorProto>* tensors,
                               const std::string& name, proto::DataType dtype, std::int64_t size) {
  proto::TensorProto& tensor = (*tensors)[name];
  tensor.set_dtype(dtype);
  tensor.mutable_tensor_shape()->add_dim()->set_size(size);
  return tensor;
}

std::string content_of(const SharedTensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
}

struct GeneratedService : PredictionService::Service {
  grpc::Status Predict(grpc::ServerContext* /*context*/, const serving::PredictRequest* request,
                       serving::PredictResponse* response) override {
    seen = *request;
    *response = reply;
    return grpc::Status::OK;
  }

  serving::PredictRequest seen;
  serving::PredictResponse reply;
};

struct GeneratedServer : testing::Test {
  GeneratedService service;
  Loopback server{service};
  PredictClient client{server.channel()};
  PredictResponse response;
};

TEST_F(GeneratedServer, ReadsAllOfOurRequest) {
  const SharedTensor image = counting<float>({2, 100'000});
  PredictRequest request{.model = {.name = "m", .version = 0, .signature_name = "s"},
                         .output_filter = {"b", "a"}};
  request.inputs.set("image:0", image);
  request.inputs.set("\"é\"\n", Tensor::from_strings({"one", ""}, {2}).value());
  ASSERT_TRUE(is(call(client, request, response), grpc::OK));

  const serving::PredictRequest& seen = service.seen;
  EXPECT_EQ(seen.model_spec().name(), "m");
  EXPECT_TRUE(seen.model_spec().has_version());
  EXPECT_EQ(seen.model_spec().signature_name(), "s");
  EXPECT_EQ(std::vector(seen.output_filter().begin(), seen.output_filter().end()),
            request.output_filter);
  ASSERT_EQ(seen.inputs_size(), 2);
  EXPECT_EQ(seen.inputs().at("image:0").dtype(), proto::DT_FLOAT);
  EXPECT_EQ(seen.inputs().at("image:0").tensor_shape().dim(1).size(), 100'000);
  EXPECT_TRUE(seen.inputs().at("image:0").tensor_content() == content_of(image));
  EXPECT_EQ(seen.inputs().at("\"é\"\n").string_val(0), "one");

  request.model = {.name = "m", .version_label = "canary"};
  ASSERT_TRUE(is(call(client, request, response), grpc::OK));
  EXPECT_EQ(seen.model_spec().version_label(), "canary");
}

TEST_F(GeneratedServer, RepliesAreReadFromTypedFieldsAndFromTensorContent) {
  const SharedTensor scores = counting<float>({50'000});
  auto* outputs = service.reply.mutable_outputs();
  add_tensor(outputs, "raw", proto::DT_FLOAT, 50'000).set_tensor_content(content_of(scores));
  auto& typed = add_tensor(outputs, "typed", proto::DT_INT64, 50'000);
  for (int i = 0; i < 50'000; ++i) typed.add_int64_val(i - 7);
  service.reply.mutable_model_spec()->mutable_version()->set_value(12);

  ASSERT_TRUE(is(call(client, {}, response), grpc::OK));
  EXPECT_EQ(response.model.version, 12);
  EXPECT_TRUE(same_tensor(response.outputs.find("raw"), scores));
  EXPECT_TRUE(same_tensor(response.outputs.find("typed"), counting<std::int64_t>({50'000}, -7)));
}

TEST_F(GeneratedServer, ABadReplyNamesTheOutputAndLeavesNone) {
  add_tensor(service.reply.mutable_outputs(), "good", proto::DT_FLOAT, 1).add_float_val(1);
  ASSERT_TRUE(is(call(client, {}, response), grpc::OK));
  add_tensor(service.reply.mutable_outputs(), "bad", proto::DT_FLOAT, 2).set_tensor_content("abc");
  EXPECT_TRUE(is(call(client, {}, response), grpc::INTERNAL, R"(outputs["bad"])"));
  EXPECT_TRUE(response.outputs.empty());
}

TEST_F(GeneratedServer, ReadsOurRequestsOptions) {
  PredictRequest request{
      .predict_streamed_options = {{PredictStreamedOptions::State::end_split, {{"x", -1}}, true}},
      .client_id = "",
      .request_options = {{"\xff",
                           PredictRequestOptions::DeterministicMode::fixed_decoder_slot,
                           false,
                           {7, -2},
                           0,
                           true}}};
  ASSERT_TRUE(is(call(client, request, response), grpc::OK));
  const serving::PredictRequest& seen = service.seen;
  EXPECT_EQ(seen.predict_streamed_options().request_state(),
            serving::PredictStreamedOptions::END_SPLIT);
  EXPECT_EQ(seen.predict_streamed_options().split_dimensions().at("x"), -1);
  EXPECT_TRUE(seen.predict_streamed_options().return_single_response());
  EXPECT_TRUE(seen.has_client_id());
  const auto& options = seen.request_options();
  EXPECT_EQ(options.client_id(), "\xff");
  EXPECT_EQ(options.deterministic_mode(), options.FIXED_DECODER_SLOT);
  EXPECT_TRUE(options.has_return_additional_arrays_from_prefill());
  EXPECT_EQ(options.return_stoptokens(1), -2);
  EXPECT_TRUE(options.has_max_cache_length());
  EXPECT_TRUE(options.return_all_stoptokens());

  // Our service sees the same in what protobuf writes again.
  PredictRequest served;
  PredictService ours([&](auto&, const PredictRequest& got, auto&) {
    served = got;
    return grpc::Status::OK;
  });
  const Loopback second(ours);
  serving::PredictResponse reply;
  ASSERT_TRUE(is(PredictionService::NewStub(second.channel())->Predict(&Once().get(), seen, &reply),
                 grpc::OK));
  EXPECT_EQ(served.predict_streamed_options, request.predict_streamed_options);
  EXPECT_EQ(served.client_id, request.client_id);
  EXPECT_EQ(served.request_options, request.request_options);
}

struct GeneratedClient : testing::Test {
  grpc::Status send() {
    grpc::ClientContext context;
    return stub->Predict(&context, request, &response);
  }

  /// The server refuses the request, and then serves a good one.
  void expect_refusal(std::string_view words) {
    EXPECT_TRUE(is(send(), grpc::INVALID_ARGUMENT, words));
    request.Clear();
    add_tensor(request.mutable_inputs(), "good", proto::DT_FLOAT, 1).add_float_val(1);
    EXPECT_TRUE(is(send(), grpc::OK));
    EXPECT_EQ(response.outputs_size(), 1);
    request.Clear();
  }

  PredictService service{echo};
  Loopback server{service};
  std::unique_ptr<PredictionService::Stub> stub = PredictionService::NewStub(server.channel());
  serving::PredictRequest request;
  serving::PredictResponse response;
};

TEST_F(GeneratedClient, GetsTypedFieldsAndItsModelBack) {
  request.mutable_model_spec()->set_name("m");
  request.mutable_model_spec()->set_version_label("stable");
  add_tensor(request.mutable_inputs(), "x", proto::DT_FLOAT, 50'000)
      .set_tensor_content(content_of(counting<float>({50'000})));
  add_tensor(request.mutable_inputs(), "splat", proto::DT_INT32, 3).add_int_val(-4);
  ASSERT_TRUE(is(send(), grpc::OK));

  EXPECT_EQ(response.model_spec().SerializeAsString(), request.model_spec().SerializeAsString());
  const auto& floats = response.outputs().at("x").float_val();
  const SharedTensor expected = counting<float>({50'000});
  EXPECT_TRUE(std::ranges::equal(floats, expected.values<float>().value()));
  const auto& ints = response.outputs().at("splat").int_val();
  EXPECT_EQ(std::vector(ints.begin(), ints.end()), std::vector({-4, -4, -4}));
}

TEST_F(GeneratedClient, MaySendAnEmptyMessage) { EXPECT_TRUE(is(send(), grpc::OK)); }

TEST_F(GeneratedClient, ABadTensorIsRefusedByName) {
  add_tensor(request.mutable_inputs(), "short", proto::DT_FLOAT, 2).set_tensor_content("abc");
  expect_refusal(R"(inputs["short"])");
  add_tensor(request.mutable_inputs(), "negative", proto::DT_FLOAT, -3);
  expect_refusal(R"(inputs["negative"])");
  add_tensor(request.mutable_inputs(), "variant", proto::DT_VARIANT, 1).add_variant_val();
  expect_refusal(R"(inputs["variant"])");
  (*request.mutable_inputs())["blank"];
  expect_refusal(R"(inputs["blank"])");
}

TEST_F(GeneratedClient, AFewBytesCannotClaimMuchMemory) {
  add_tensor(request.mutable_inputs(), "huge", proto::DT_FLOAT, 1 << 25).add_float_val(1);
  expect_refusal(R"(inputs["huge"])");
  for (int i = 0; i < 100; ++i) {
    add_tensor(request.mutable_inputs(), std::to_string(i), proto::DT_FLOAT, 1 << 20);
  }
  expect_refusal("max_fill_bytes");
  for (int i = 0; i < 5000; ++i) {
    add_tensor(request.mutable_inputs(), std::to_string(i), proto::DT_FLOAT, 0);
  }
  expect_refusal("max_tensors");
}

}  // namespace
}  // namespace tensorwire::test
