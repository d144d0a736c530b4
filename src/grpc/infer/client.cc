#include <utility>

#include "grpc/infer/metadata.h"
#include "grpc/transport/caller.h"
#include "tensorwire/grpc/infer_client.h"

namespace tensorwire {

using namespace detail::rpc;

namespace {

template <class Answer>
grpc::Status ask_for(const Caller& caller, const char* method, grpc::ClientContext& context,
                     const Result<std::string>& question, Answer& answer) {
  Answer found{};
  grpc::Status status = caller.ask(
      method, context, question,
      [&](const Reader& in, const Limits& limits) { return read_answer(in, limits, found); });
  answer = status.ok() ? std::move(found) : Answer{};
  return status;
}

}  // namespace

InferClient::InferClient(std::shared_ptr<grpc::ChannelInterface> channel,
                         InferClientOptions options)
    : caller_(std::make_shared<const Caller>(std::move(channel), model_infer_method,
                                             std::move(options.encode),
                                             std::move(options.decode))) {}

grpc::Status InferClient::infer(grpc::ClientContext& context, const InferRequest& request,
                                InferResponse& response) const {
  return caller_->call(context, request, response);
}

void InferClient::infer_async(grpc::ClientContext& context, const InferRequest& request,
                              InferResponse& response,
                              std::function<void(grpc::Status)> done) const {
  caller_->start(context, request, response, std::move(done));
}

grpc::Status InferClient::metadata(grpc::ClientContext& context, std::string_view model,
                                   std::string_view version, ModelMetadata& metadata) const {
  return ask_for(*caller_, model_metadata_method, context, write_model_question(model, version),
                 metadata);
}

grpc::Status InferClient::metadata(grpc::ClientContext& context, ServerMetadata& metadata) const {
  return ask_for(*caller_, server_metadata_method, context, std::string(), metadata);
}

grpc::Status InferClient::ready(grpc::ClientContext& context, std::string_view model,
                                std::string_view version, bool& is_ready) const {
  return ask_for(*caller_, model_ready_method, context, write_model_question(model, version),
                 is_ready);
}

grpc::Status InferClient::ready(grpc::ClientContext& context, bool& is_ready) const {
  return ask_for(*caller_, server_ready_method, context, std::string(), is_ready);
}

grpc::Status InferClient::live(grpc::ClientContext& context, bool& is_live) const {
  return ask_for(*caller_, server_live_method, context, std::string(), is_live);
}

}  // namespace tensorwire
