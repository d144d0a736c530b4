#include "exchange.h"
#include "stubs/prediction_service.grpc.pb.h"
#include "support/loopback.h"

namespace tensorwire::bench {
namespace {

namespace serving = proto::serving;
using tensorflow::serving::PredictionService;

void copy_to_message(const TensorView& tensor, proto::TensorProto& message) {
  message.Clear();
  for (const std::int64_t dim : tensor.shape().dims()) {
    message.mutable_tensor_shape()->add_dim()->set_size(dim);
  }
  if (tensor.dtype() == DType::int64) {
    const auto ids = tensor.values<std::int64_t>().value();
    message.set_dtype(proto::DT_INT64);
    message.mutable_int64_val()->Add(ids.data(), ids.data() + ids.size());
  } else {
    message.set_dtype(proto::DT_FLOAT);
    message.mutable_tensor_content()->assign(reinterpret_cast<const char*>(tensor.bytes().data()),
                                             tensor.bytes().size());
  }
}

void copy_from_message(const proto::TensorProto& message, Tensor& reused) {
  const auto& ids = message.int64_val();
  const Bytes values = message.dtype() == proto::DT_INT64
                           ? std::as_bytes(std::span(ids.data(), ids.data() + ids.size()))
                           : std::as_bytes(std::span(message.tensor_content()));
  require(values.size() == reused.bytes().size(), "a tensor has the wrong size");
  std::memcpy(reused.bytes().data(), values.data(), values.size());
}

class GeneratedEnds : public PredictionService::Service {
 public:
  explicit GeneratedEnds(const Exchange& exchange) : exchange_(exchange) {
    request_.mutable_model_spec()->set_name("model");
  }

  void call() {
    copy_to_message(exchange_.input, (*request_.mutable_inputs())["x"]);
    grpc::ClientContext context;
    require_ok(stub_->Predict(&context, request_, &response_));
    copy_from_message(response_.outputs().at("y"), output_);
  }

  void verify() const {
    require_same(input_.bytes(), exchange_.input);
    require_same(output_.bytes(), exchange_.reply());
  }

 private:
  grpc::Status Predict(grpc::ServerContext* /*context*/, const serving::PredictRequest* request,
                       serving::PredictResponse* response) override {
    copy_from_message(request->inputs().at("x"), input_);
    *response->mutable_model_spec() = request->model_spec();
    copy_to_message(exchange_.echoes() ? input_.view() : exchange_.scores.view(),
                    (*response->mutable_outputs())["y"]);
    return grpc::Status::OK;
  }

  const Exchange& exchange_;
  Tensor input_ = zeros_like(exchange_.input);
  Tensor output_ = zeros_like(exchange_.reply());
  serving::PredictRequest request_;
  serving::PredictResponse response_;
  test::Loopback server_{*this};
  std::unique_ptr<PredictionService::Stub> stub_ = PredictionService::NewStub(server_.channel());
};

class OurEnds {
 public:
  explicit OurEnds(const Exchange& exchange) : exchange_(exchange) {}

  void call() {
    request_.inputs.set("x", exchange_.input);
    grpc::ClientContext context;
    require_ok(client_.predict(context, request_, response_));
  }

  void verify() {
    require_same(response_.outputs.view("y")->bytes(), exchange_.reply());
    checks_input_ = false;
  }

 private:
  grpc::Status answer(const PredictRequest& request, PredictResponse& response) const {
    const SharedTensor& input = *request.inputs.find("x");
    if (checks_input_) require_same(input.bytes(), exchange_.input);
    response.outputs.set("y", exchange_.echoes() ? input : exchange_.scores);
    return grpc::Status::OK;
  }

  const Exchange& exchange_;
  bool checks_input_ = true;
  PredictRequest request_{.model = {.name = "model"}};
  PredictResponse response_;
  PredictService service_{
      [this](auto&, auto& request, auto& response) { return answer(request, response); },
      {.encode = encoding_of(exchange_.reply())}};
  test::Loopback server_{service_};
  PredictClient client_{server_.channel(), {.encode = encoding_of(exchange_.input)}};
};

void add_predict_row(const std::string& name, int rounds, std::size_t calls, Exchange (*make)()) {
  add_call_row<OurEnds, GeneratedEnds>("Predict/CPU/" + name, 2, rounds, calls, make);
}

}  // namespace

void add_predict_rows() {
  add_predict_row("32x224x224x3 floats, echoed", 8, 4,
                  [] { return Exchange{floats({32, 224, 224, 3}), {}}; });
  add_predict_row("32x224x224x3 floats, 32x1000 back", 8, 4,
                  [] { return Exchange{floats({32, 224, 224, 3}), floats({32, 1000})}; });
  add_predict_row("32x512 ids, echoed", 12, 100, [] { return Exchange{token_ids({32, 512}), {}}; });
  add_predict_row("32x512 ids, 32x2 floats back", 12, 100,
                  [] { return Exchange{token_ids({32, 512}), floats({32, 2})}; });
}

}  // namespace tensorwire::bench
