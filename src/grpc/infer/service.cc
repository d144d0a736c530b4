#include <utility>

#include "grpc/infer/metadata.h"
#include "grpc/transport/server_call.h"
#include "tensorwire/grpc/infer_service.h"

namespace tensorwire {
namespace detail::rpc {

namespace {

/// One call of a method that carries no tensor. Those about the server name no model. Metadata that
/// cannot be written is the server's own fault, which value() makes it.
struct InferQuestion {
  const InferServiceOptions& options;
  std::string& out;
  std::string model{};
  std::string version{};

  grpc::Status model_metadata() const {
    const ModelMetadata* found = find_model(options.models, model, version);
    return found == nullptr ? no_such_model(model, version) : say(write_metadata(*found).value());
  }

  grpc::Status model_ready() const {
    const bool may_exist =
        !model.empty() &&
        (options.models.empty() || find_model(options.models, model, version) != nullptr);
    return say(write_health(may_exist && (!options.ready || options.ready(model, version))));
  }

  grpc::Status server_metadata() const { return say(write_metadata(options.server).value()); }
  grpc::Status server_ready() const {
    return say(write_health(!options.ready || options.ready({}, {})));
  }
  grpc::Status server_live() const { return say(write_health(true)); }

  grpc::Status say(std::string answer) const {
    out = std::move(answer);
    return grpc::Status::OK;
  }
};

template <class Handler>
Methods infer_methods(Handler handler, MethodForm form, InferServiceOptions own_options) {
  const auto options = std::make_shared<const InferServiceOptions>(std::move(own_options));
  const auto responder = std::make_shared<const Responder>(*options);
  Methods methods;
  methods.push_back(tensor_method(model_infer_method, responder, std::move(handler)));

  const auto add = [&](const char* path, grpc::Status (InferQuestion::*answer)() const) {
    methods.push_back(small_method(
        path, form, responder,
        [options, answer](const Reader& message, const Limits& limits, std::string& out) {
          InferQuestion question{*options, out};
          const Status read =
              read_model_question(message, limits, question.model, question.version);
          return read ? (question.*answer)() : refusal(read.error());
        }));
  };
  add(model_metadata_method, &InferQuestion::model_metadata);
  add(model_ready_method, &InferQuestion::model_ready);
  add(server_metadata_method, &InferQuestion::server_metadata);
  add(server_ready_method, &InferQuestion::server_ready);
  add(server_live_method, &InferQuestion::server_live);
  return methods;
}

}  // namespace
}  // namespace detail::rpc

using namespace detail::rpc;

template class ServerCall<InferRequest, InferResponse>;

InferService::InferService(Handler handler, InferServiceOptions options) {
  for (auto& method : infer_methods(std::move(handler), MethodForm::blocking, std::move(options))) {
    AddMethod(method.release());
  }
}

void InferService::serve_async(AsyncHandler handler, InferServiceOptions options) {
  for (auto& method : infer_methods(std::move(handler), MethodForm::callback, std::move(options))) {
    AddMethod(method.release());
  }
}

InferService::~InferService() = default;

}  // namespace tensorwire
