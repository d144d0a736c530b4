#include "tensorwire/grpc/predict_service.h"

#include <grpcpp/impl/rpc_service_method.h>
#include <grpcpp/support/method_handler.h>

#include <string>
#include <utility>
#include <vector>

#include "core/status.h"
#include "input_pool.h"
#include "predict_wire.h"
#include "tensorwire/grpc/adapter.h"

namespace tensorwire {
namespace {

Result<void> apply_filter(const std::vector<std::string>& filter, NamedTensors& outputs) {
  if (filter.empty()) return {};
  NamedTensors wanted;
  for (const std::string& name : filter) {
    const SharedTensor* output = outputs.find(name);
    if (output == nullptr) return detail::in_context("output_filter", outputs.view(name).error());
    wanted.set(name, *output);
  }
  outputs = std::move(wanted);
  return {};
}

}  // namespace

class PredictService::State {
 public:
  State(Handler handler, PredictServiceOptions options)
      : handler_(std::move(handler)), options_(std::move(options)) {}

  grpc::Status serve(grpc::ServerContext& context, const grpc::ByteBuffer& received,
                     grpc::ByteBuffer& reply) {
    PredictRequest request{.inputs = pool_.take()};
    const auto read = detail::read_predict(received, request, options_.decode);
    grpc::Status status = read ? answer(context, request, reply) : to_status(read.error());
    pool_.give_back(std::move(request.inputs));
    return status;
  }

 private:
  grpc::Status answer(grpc::ServerContext& context, const PredictRequest& request,
                      grpc::ByteBuffer& reply) const {
    PredictResponse response{.model = request.model};
    try {
      if (grpc::Status status = handler_(context, request, response); !status.ok()) return status;
    } catch (const Exception& failure) {
      return to_status(failure.error());
    }
    if (auto kept = apply_filter(request.output_filter, response.outputs); !kept) {
      return to_status(kept.error());
    }
    auto written = detail::write_predict(response, options_.encode);
    if (!written) {
      return {grpc::StatusCode::INTERNAL, "cannot write the reply: " + written.error().message};
    }
    reply.Swap(&*written);
    return grpc::Status::OK;
  }

  Handler handler_;
  PredictServiceOptions options_;
  detail::InputPool pool_;
};

PredictService::PredictService(Handler handler, PredictServiceOptions options)
    : state_(std::make_unique<State>(std::move(handler), std::move(options))) {
  // As a generated synchronous service registers a method, but with unparsed messages.
  using grpc::ByteBuffer;
  AddMethod(new grpc::internal::RpcServiceMethod(
      detail::predict_method, grpc::internal::RpcMethod::NORMAL_RPC,
      new grpc::internal::RpcMethodHandler<State, ByteBuffer, ByteBuffer>(
          [](State* state, grpc::ServerContext* context, const ByteBuffer* received,
             ByteBuffer* reply) { return state->serve(*context, *received, *reply); },
          state_.get())));
}

PredictService::~PredictService() = default;

}  // namespace tensorwire
