#include <grpcpp/generic/async_generic_service.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "grpc/calls.h"
#include "stubs/inference_service.grpc.pb.h"
#include "stubs/prediction_service.grpc.pb.h"
#include "support/loopback.h"

namespace tensorwire::test {
namespace {

namespace upstream = tensorflow::serving;

const ModelMetadata first_version{
    .name = "m",
    .versions = {"2"},
    .inputs = {{"ids", DType::int64, {-1, 0, 8}}, {"t", DType::string}},
    .outputs = {{"y", DType::bfloat16, {1}}},
    .signature_name = "serving_default"};
const ModelMetadata later_version{.name = "m",
                                  .versions = {"10"},
                                  .inputs = {{"any", DType::float32, {}, true}, {"ragged"}},
                                  .signature_name = "serving_default"};
const ModelMetadata other_signature{.name = "m", .versions = {"10"}, .signature_name = "other"};

TEST(PredictMetadata, IsAnsweredByVersionAndSignature) {
  const PredictServiceOptions options{.models = {later_version, other_signature, first_version}};
  PredictService blocking(echo, options);
  PredictService waiting([](auto&, auto) {}, options);
  for (PredictService* service : {&blocking, &waiting}) {
    const Loopback server(*service);
    ModelMetadata found;
    const auto ask = [&](const ModelSpec& model) {
      return PredictClient(server.channel()).metadata(Once().get(), model, found);
    };
    ASSERT_TRUE(is(ask({.name = "m"}), grpc::OK));
    EXPECT_EQ(found, later_version);
    ASSERT_TRUE(is(ask({.name = "m", .version = 2}), grpc::OK));
    EXPECT_EQ(found, first_version);
    ASSERT_TRUE(is(ask({.name = "m", .signature_name = "other"}), grpc::OK));
    EXPECT_EQ(found, other_signature);

    EXPECT_TRUE(is(ask({.name = "m", .signature_name = "z"}), grpc::NOT_FOUND,
                   R"(found "other", "serving_default")"));
    EXPECT_EQ(found, ModelMetadata());
    EXPECT_TRUE(is(ask({.name = "m", .version = 3}), grpc::NOT_FOUND, "version 3"));
    EXPECT_TRUE(is(ask({.name = "n"}), grpc::NOT_FOUND, R"("n")"));
  }
}

TEST(PredictMetadata, IsReadByAGeneratedClient) {
  PredictService service(echo, {.models = {first_version}});
  const Loopback server(service);
  const auto stub = upstream::PredictionService::NewStub(server.channel());
  upstream::GetModelMetadataRequest request;
  upstream::GetModelMetadataResponse response;
  request.mutable_model_spec()->set_name("m");
  EXPECT_TRUE(
      is(stub->GetModelMetadata(&Once().get(), request, &response), grpc::INVALID_ARGUMENT));

  request.add_metadata_field("signature_def");
  ASSERT_TRUE(is(stub->GetModelMetadata(&Once().get(), request, &response), grpc::OK));
  EXPECT_EQ(response.model_spec().version().value(), 2);
  upstream::SignatureDefMap signatures;
  ASSERT_TRUE(response.metadata().at("signature_def").UnpackTo(&signatures));
  const auto& signature = signatures.signature_def().at("serving_default");
  EXPECT_EQ(signature.inputs().at("ids").dtype(), proto::DT_INT64);
  EXPECT_EQ(signature.inputs().at("ids").tensor_shape().dim(0).size(), -1);
  EXPECT_EQ(signature.outputs().at("y").dtype(), proto::DT_BFLOAT16);
}

using WithoutPredict =
    upstream::PredictionService::WithGenericMethod_Predict<upstream::PredictionService::Service>;

struct OtherMethods : WithoutPredict {
  grpc::Status GetModelMetadata(grpc::ServerContext*,
                                const upstream::GetModelMetadataRequest* asked,
                                upstream::GetModelMetadataResponse* response) override {
    upstream::SignatureDefMap signatures;
    auto& x = (*(*signatures.mutable_signature_def())["serving_default"].mutable_inputs())["x"];
    x.set_name("serving_default_x:0");
    x.set_dtype(proto::DT_HALF);
    x.mutable_tensor_shape()->add_dim()->set_size(-1);
    *response->mutable_model_spec() = asked->model_spec();
    EXPECT_TRUE((*response->mutable_metadata())[asked->metadata_field(0)].PackFrom(signatures));
    return grpc::Status::OK;
  }
};

TEST(PredictMetadata, MayComeFromAGeneratedServiceBesideOurs) {
  PredictService ours(echo);
  OtherMethods others;
  grpc::CallbackGenericService unknown_methods;
  const Loopback server([&](grpc::ServerBuilder& builder) {
    builder.RegisterService(&ours).RegisterService(&others);
    builder.RegisterCallbackGenericService(&unknown_methods);
  });
  const PredictClient client(server.channel());
  ModelMetadata found;
  ASSERT_TRUE(is(client.metadata(Once().get(), {.name = "m"}, found), grpc::OK));
  EXPECT_EQ(found.name, "m");
  EXPECT_EQ(found.inputs, (std::vector<TensorMetadata>{{"x", DType::float16, {-1}}}));
  PredictResponse response;
  ASSERT_TRUE(is(call(client, request_of(counting<float>({2})), response), grpc::OK));
  EXPECT_EQ(response.outputs.size(), 1U);
}

TEST(InferMetadata, AndHealthAreAnsweredFromTheOptions) {
  ModelMetadata model = first_version;
  model.signature_name.clear();
  model.platform = "eigen";
  const InferServiceOptions options{.models = {model, {.name = "loading"}, {.name = "broken"}},
                                    .on_error = [](const std::string&) {},
                                    .ready =
                                        [](const std::string& name, const std::string&) {
                                          if (name == "broken") throw std::runtime_error("secret");
                                          return name == "m" || name == "unlisted";
                                        },
                                    .server = {"server", "1.0", {"one", "two"}}};
  InferService blocking(echo_infer, options);
  InferService waiting([](auto&, auto) {}, options);
  for (InferService* service : {&blocking, &waiting}) {
    const Loopback server(*service);
    const InferClient client(server.channel());
    ModelMetadata found;
    ASSERT_TRUE(is(client.metadata(Once().get(), "m", found), grpc::OK));
    EXPECT_EQ(found, model);
    EXPECT_TRUE(is(client.metadata(Once().get(), "m", "3", found), grpc::NOT_FOUND));
    EXPECT_EQ(found, ModelMetadata());
    ServerMetadata about;
    ASSERT_TRUE(is(client.metadata(Once().get(), about), grpc::OK));
    EXPECT_EQ(about, options.server);

    bool well = false;
    EXPECT_TRUE(client.live(Once().get(), well).ok() && well);
    EXPECT_TRUE(client.ready(Once().get(), well).ok() && !well);
    EXPECT_TRUE(client.ready(Once().get(), "m", "2", well).ok() && well);
    EXPECT_TRUE(client.ready(Once().get(), "loading", well).ok() && !well);
    EXPECT_TRUE(client.ready(Once().get(), "unlisted", well).ok() && !well);
    EXPECT_EQ(client.ready(Once().get(), "broken", well).error_message(), "internal error");

    const auto stub = ::inference::GRPCInferenceService::NewStub(server.channel());
    proto::inference::ModelMetadataRequest request;
    request.set_name("m");
    proto::inference::ModelMetadataResponse response;
    ASSERT_TRUE(is(stub->ModelMetadata(&Once().get(), request, &response), grpc::OK));
    EXPECT_EQ(response.platform() + response.versions(0) + response.outputs(0).datatype(),
              "eigen2BF16");
    EXPECT_EQ(response.inputs(0).shape(0), -1);
  }
}

}  // namespace
}  // namespace tensorwire::test
