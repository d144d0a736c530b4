#include <array>
#include <atomic>
#include <filesystem>
#include <latch>
#include <mutex>
#include <vector>

#include "exchange.h"
#include "stubs/inference_service.grpc.pb.h"
#include "support/loopback.h"

namespace tensorwire::bench {
namespace {

namespace kserve = proto::inference;
using ::inference::GRPCInferenceService;

constexpr std::size_t calls_in_flight = 256;

template <class TensorMessage, class Entries>
void add_tensor(const TensorView& tensor, TensorMessage& message, Entries& raw) {
  message.set_name("x");
  for (const std::int64_t dim : tensor.shape()) message.add_shape(dim);
  if (tensor.dtype() == DType::int64) {
    const auto ids = tensor.values<std::int64_t>().value();
    message.set_datatype("INT64");
    message.mutable_contents()->mutable_int64_contents()->Add(ids.data(), ids.data() + ids.size());
  } else {
    message.set_datatype("FP32");
    raw.Add()->assign(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  }
}

template <class TensorMessage, class Entries>
void copy_tensor(const TensorMessage& message, const Entries& raw, Tensor& reused) {
  const auto& ids = message.contents().int64_contents();
  const Bytes values = raw.empty() ? std::as_bytes(std::span(ids.data(), ids.data() + ids.size()))
                                   : std::as_bytes(std::span(raw[0]));
  require(values.size() == reused.bytes().size(), "a tensor has the wrong size");
  std::memcpy(reused.bytes().data(), values.data(), values.size());
}

// Clearing keeps a message's memory.
void fill_request(const TensorView& input, kserve::ModelInferRequest& request) {
  request.Clear();
  request.set_model_name("model");
  add_tensor(input, *request.add_inputs(), *request.mutable_raw_input_contents());
}

void echo_through(Tensor& input, const kserve::ModelInferRequest& request,
                  kserve::ModelInferResponse& response) {
  copy_tensor(request.inputs(0), request.raw_input_contents(), input);
  response.set_model_name(request.model_name());
  add_tensor(input, *response.add_outputs(), *response.mutable_raw_output_contents());
}

class GeneratedInfer : public GRPCInferenceService::Service {
 public:
  explicit GeneratedInfer(const Exchange& exchange) : sent_(exchange.input) {}

  void call() {
    fill_request(sent_, request_);
    grpc::ClientContext context;
    require_ok(stub_->ModelInfer(&context, request_, &response_));
    copy_tensor(response_.outputs(0), response_.raw_output_contents(), output_);
  }

  void verify() const { require_same(output_.bytes(), sent_); }

 private:
  grpc::Status ModelInfer(grpc::ServerContext*, const kserve::ModelInferRequest* request,
                          kserve::ModelInferResponse* response) override {
    echo_through(input_, *request, *response);
    return grpc::Status::OK;
  }

  const SharedTensor& sent_;
  Tensor input_ = zeros_like(sent_);
  Tensor output_ = zeros_like(sent_);
  kserve::ModelInferRequest request_;
  kserve::ModelInferResponse response_;
  test::Loopback server_{*this};
  std::unique_ptr<GRPCInferenceService::Stub> stub_ =
      GRPCInferenceService::NewStub(server_.channel());
};

class OurInfer {
 public:
  explicit OurInfer(const Exchange& exchange) : sent_(exchange.input) {}

  void call() {
    request_.inputs.set("x", sent_);
    grpc::ClientContext context;
    require_ok(client_.infer(context, request_, response_));
  }

  void verify() const { require_same(response_.outputs.view("x")->bytes(), sent_); }

 private:
  const SharedTensor& sent_;
  InferRequest request_{.model = "model"};
  InferResponse response_;
  InferService service_{[](auto&, const InferRequest& request, InferResponse& response) {
                          response.outputs = request.inputs;
                          return grpc::Status::OK;
                        },
                        {.encode = encoding_of(sent_)}};
  test::Loopback server_{service_};
  InferClient client_{server_.channel(), {.encode = encoding_of(sent_)}};
};

/// Holds each call until all have come, so that all are in flight. The last to come answers them.
template <class Waiting>
class Gathering {
 public:
  /// Gives them all to the last, and none to the others.
  std::vector<Waiting> join(Waiting call) {
    const std::lock_guard lock(mutex_);
    calls_.push_back(std::move(call));
    if (calls_.size() < calls_in_flight) return {};
    if (threads_ == 0) {
      threads_ = std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    }
    return std::exchange(calls_, {});
  }

  void verify() {
    const std::lock_guard lock(mutex_);
    require(threads_ < std::ptrdiff_t{calls_in_flight / 2}, "waiting calls take threads");
  }

 private:
  std::mutex mutex_;
  std::vector<Waiting> calls_;
  std::ptrdiff_t threads_ = 0;
};

/// Calls `start(i, context, done)` for each call, and waits until each has called `done(status)`.
template <class Start>
void call_all_at_once(Start start) {
  std::array<grpc::ClientContext, calls_in_flight> contexts;
  std::latch pending(calls_in_flight);
  std::atomic<bool> failed = false;
  for (std::size_t i = 0; i < calls_in_flight; ++i) {
    start(i, contexts[i], [&](const grpc::Status& status) {
      if (!status.ok()) failed = true;
      pending.count_down();
    });
  }
  pending.wait();
  require(!failed, "a call failed");
}

class GeneratedCallbacks : public GRPCInferenceService::CallbackService {
 public:
  explicit GeneratedCallbacks(const Exchange& exchange) : sent_(exchange.input) {
    for (Slot& slot : slots_) slot.output = zeros_like(sent_);
  }

  void call() {
    call_all_at_once([&](std::size_t i, grpc::ClientContext& context, auto done) {
      Slot& slot = slots_[i];
      fill_request(sent_, slot.request);
      stub_->async()->ModelInfer(&context, &slot.request, &slot.response, done);
    });
    for (Slot& slot : slots_) {
      copy_tensor(slot.response.outputs(0), slot.response.raw_output_contents(), slot.output);
    }
  }

  void verify() {
    for (const Slot& slot : slots_) require_same(slot.output.bytes(), sent_);
    gathering_.verify();
  }

 private:
  struct Slot {
    kserve::ModelInferRequest request;
    kserve::ModelInferResponse response;
    Tensor output;
  };

  struct Waiting {
    grpc::ServerUnaryReactor* reactor;
    const kserve::ModelInferRequest* request;
    kserve::ModelInferResponse* response;
  };

  grpc::ServerUnaryReactor* ModelInfer(grpc::CallbackServerContext* context,
                                       const kserve::ModelInferRequest* request,
                                       kserve::ModelInferResponse* response) override {
    grpc::ServerUnaryReactor* const reactor = context->DefaultReactor();
    for (const Waiting& waiting : gathering_.join({reactor, request, response})) {
      echo_through(input_, *waiting.request, *waiting.response);
      waiting.reactor->Finish(grpc::Status::OK);
    }
    return reactor;
  }

  const SharedTensor& sent_;
  Tensor input_ = zeros_like(sent_);
  std::array<Slot, calls_in_flight> slots_;
  Gathering<Waiting> gathering_;
  test::Loopback server_{*this};
  std::unique_ptr<GRPCInferenceService::Stub> stub_ =
      GRPCInferenceService::NewStub(server_.channel());
};

class OurCallbacks {
 public:
  explicit OurCallbacks(const Exchange& exchange) : sent_(exchange.input) {}

  void call() {
    call_all_at_once([&](std::size_t i, grpc::ClientContext& context, auto done) {
      request_.inputs.set("x", sent_);
      client_.infer_async(context, request_, responses_[i], done);
    });
  }

  void verify() {
    for (const auto& response : responses_)
      require_same(response.outputs.view("x")->bytes(), sent_);
    gathering_.verify();
  }

 private:
  // A reply this small is copied by finish, so one tensor serves all, as it does for the stubs.
  void join(InferCall call) {
    for (InferCall& waiting : gathering_.join(std::move(call))) {
      waiting.inputs()[0].decode_into(*input_).value();
      InferResponse response;
      response.outputs.set("x", SharedTensor(input_->view(), input_));
      waiting.finish(std::move(response));
    }
  }

  const SharedTensor& sent_;
  std::shared_ptr<Tensor> input_ = std::make_shared<Tensor>();
  InferRequest request_{.model = "model"};
  std::array<InferResponse, calls_in_flight> responses_;
  Gathering<InferCall> gathering_;
  InferService service_{[this](auto&, InferCall call) { join(std::move(call)); }};
  test::Loopback server_{service_};
  InferClient client_{server_.channel()};
};

}  // namespace

void add_infer_rows() {
  add_call_row<OurInfer, GeneratedInfer>("ModelInfer/CPU/32x224x224x3 floats, echoed", 1.8, 8, 4,
                                         [] { return Exchange{floats({32, 224, 224, 3}), {}}; });
  add_call_row<OurInfer, GeneratedInfer>("ModelInfer/CPU/32x512 ids, echoed", 2.5, 12, 100,
                                         [] { return Exchange{token_ids({32, 512}), {}}; });
  add_call_row<OurCallbacks, GeneratedCallbacks>(
      "ModelInfer/CPU/4 floats, 256 calls in flight", 1, 24, 4,
      [] { return Exchange{floats({1, 4}), {}}; }, calls_in_flight);
}

}  // namespace tensorwire::bench
