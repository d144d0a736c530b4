#include "tensorwire/grpc/predict_client.h"

#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/impl/rpc_method.h>

#include <string>
#include <utility>

#include "predict_wire.h"
#include "tensorwire/grpc/adapter.h"

namespace tensorwire {
namespace {

// Client and server refuse a large message in the same words, so its size tells whose limit it was.
grpc::Status with_size_advice(const grpc::Status& status, std::size_t request_size) {
  const std::string message = status.error_message();
  if (status.error_code() != grpc::StatusCode::RESOURCE_EXHAUSTED ||
      message.find("eceived message larger than max") == std::string::npos) {
    return status;
  }
  const std::string for_replies =
      "call grpc::ChannelArguments::SetMaxReceiveMessageSize and pass the arguments to "
      "grpc::CreateCustomChannel";
  const bool was_request =
      message.find("(" + std::to_string(request_size) + " vs.") != std::string::npos;
  const std::string advice =
      was_request ? "the request is over the server's limit: raise it there with "
                    "grpc::ServerBuilder::SetMaxReceiveMessageSize. For a reply as large, " +
                        for_replies
                  : "the reply is over this channel's limit: to raise it, " + for_replies;
  return {status.error_code(), message + "; " + advice, status.error_details()};
}

}  // namespace

struct PredictClient::State {
  State(std::shared_ptr<grpc::ChannelInterface> own_channel, PredictClientOptions own_options)
      : channel(std::move(own_channel)),
        method(detail::predict_method, grpc::internal::RpcMethod::NORMAL_RPC, channel),
        options(std::move(own_options)) {}

  grpc::Status call(grpc::ClientContext& context, const PredictRequest& request,
                    PredictResponse& response) const {
    const auto sent = detail::write_predict(request, options.encode);
    if (!sent) return to_status(sent.error());

    // What generated stubs call. The generic stub would cost a completion queue or a thread switch.
    grpc::ByteBuffer received;
    grpc::Status status =
        grpc::internal::BlockingUnaryCall(channel.get(), method, &context, *sent, &received);
    if (!status.ok()) return with_size_advice(status, sent->Length());

    if (auto read = detail::read_predict(received, response, options.decode); !read) {
      return {grpc::StatusCode::INTERNAL, "cannot read the reply: " + read.error().message};
    }
    return status;
  }

  std::shared_ptr<grpc::ChannelInterface> channel;
  grpc::internal::RpcMethod method;
  PredictClientOptions options;
};

PredictClient::PredictClient(std::shared_ptr<grpc::ChannelInterface> channel,
                             PredictClientOptions options)
    : state_(std::make_shared<const State>(std::move(channel), std::move(options))) {}

grpc::Status PredictClient::predict(grpc::ClientContext& context, const PredictRequest& request,
                                    PredictResponse& response) const {
  grpc::Status status = state_->call(context, request, response);
  if (!status.ok()) {
    response.model = {};
    response.outputs.clear();
  }
  return status;
}

}  // namespace tensorwire
