#include "grpc/transport/caller.h"

#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/support/client_callback.h>

namespace tensorwire::detail::rpc {
namespace {

using grpc::internal::RpcMethod;

// gRPC's words are "Received message larger than max (A vs. B)", after "CLIENT: " or "SERVER: " in
// new versions. While those inflate a message they say "Decompressed message larger than max",
// which does not tell whose limit it was.
grpc::Status with_size_advice(const grpc::Status& status, std::size_t request_size) {
  if (status.error_code() != grpc::StatusCode::RESOURCE_EXHAUSTED) return status;
  const std::string message = status.error_message();
  const auto says = [&](const std::string& words) {
    return message.find(words) != std::string::npos;
  };
  const bool has_size = says("eceived message larger than max");
  if (!has_size && !says("ecompressed message larger than max")) return status;

  const std::string for_requests = "grpc::ServerBuilder::SetMaxReceiveMessageSize";
  const std::string for_replies =
      "call grpc::ChannelArguments::SetMaxReceiveMessageSize and pass the arguments to "
      "grpc::CreateCustomChannel";
  std::string advice;
  if (says("SERVER: ") ||
      (!says("CLIENT: ") && says("(" + std::to_string(request_size) + " vs."))) {
    advice = "the request is over the server's limit: raise it there with " + for_requests +
             ". For a reply as large, " + for_replies;
  } else if (has_size || says("CLIENT: ")) {
    advice = "the reply is over this channel's limit: to raise it, " + for_replies;
  } else {
    advice = "if the request of " + std::to_string(request_size) +
             " bytes is over the server's limit, raise that with " + for_requests +
             ". Otherwise the reply is over this channel's limit: to raise it, " + for_replies;
  }
  return {status.error_code(), message + "; " + advice, status.error_details()};
}

}  // namespace

Caller::Caller(std::shared_ptr<grpc::ChannelInterface> channel, const char* method,
               EncodeOptions encode, DecodeOptions decode)
    : channel_(std::move(channel)),
      method_(method, RpcMethod::NORMAL_RPC, channel_),
      encode_(std::move(encode)),
      decode_(std::make_shared<const DecodeOptions>(std::move(decode))) {}

grpc::Status Caller::unreadable(const Error& error) {
  return {grpc::StatusCode::INTERNAL, "cannot read the reply: " + error.message};
}

// These two call what generated stubs call. The generic stub would cost a blocking call a
// completion queue or a thread switch.
grpc::Status Caller::exchange(const RpcMethod& method, grpc::ClientContext& context,
                              const grpc::ByteBuffer& sent, grpc::ByteBuffer& received) const {
  return with_size_advice(
      grpc::internal::BlockingUnaryCall(channel_.get(), method, &context, sent, &received),
      sent.Length());
}

void Caller::start_exchange(grpc::ClientContext& context, grpc::ByteBuffer& sent, End end) const {
  struct Exchange {
    grpc::ByteBuffer sent;
    grpc::ByteBuffer received;
    End end;
  };
  auto* const started = new Exchange{{}, {}, std::move(end)};
  started->sent.Swap(&sent);
  grpc::internal::CallbackUnaryCall(channel_.get(), method_, &context, &started->sent,
                                    &started->received, [started](const grpc::Status& status) {
                                      const std::unique_ptr<Exchange> ended(started);
                                      const std::size_t request_size = ended->sent.Length();
                                      ended->sent.Clear();
                                      ended->end(with_size_advice(status, request_size),
                                                 ended->received);
                                    });
}

grpc::Status Caller::ask(
    const char* method, grpc::ClientContext& context, const Result<std::string>& question,
    const std::function<Status(const Reader&, const Limits&)>& read_answer) const {
  if (!question) return refusal(question.error());
  grpc::ByteBuffer received;
  grpc::Status status =
      exchange(RpcMethod(method, RpcMethod::NORMAL_RPC), context, copy_of(*question), received);
  if (!status.ok()) return status;
  const Status read = with_message(
      received, [&](const Reader& answer) { return read_answer(answer, decode_->limits); });
  return read ? status : unreadable(read.error());
}

}  // namespace tensorwire::detail::rpc
