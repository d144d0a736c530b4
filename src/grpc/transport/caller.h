#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/impl/rpc_method.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "codec/requests/received.h"
#include "codec/wire/reader.h"
#include "grpc/transport/slices.h"

namespace tensorwire::detail::rpc {

/// The client's end of either protocol.
class Caller {
 public:
  using Done = std::function<void(grpc::Status)>;

  /// `method` is the one that carries tensors.
  Caller(std::shared_ptr<grpc::ChannelInterface> channel, const char* method, EncodeOptions encode,
         DecodeOptions decode);

  template <class Request, class Response>
  grpc::Status call(grpc::ClientContext& context, const Request& request,
                    Response& response) const {
    const auto sent = write(request);
    if (!sent) return conclude(refusal(sent.error()), {}, *decode_, response);
    grpc::ByteBuffer received;
    const grpc::Status status = exchange(method_, context, *sent, received);
    return conclude(status, received, *decode_, response);
  }

  template <class Request, class Response>
  void start(grpc::ClientContext& context, const Request& request, Response& response,
             Done done) const {
    auto sent = write(request);
    // This holds the options and not the caller, so that it is never the one to destroy a channel.
    auto end = [&response, decode = decode_, done = std::move(done)](
                   const grpc::Status& status, const grpc::ByteBuffer& received) {
      grpc::Status outcome = conclude(status, received, *decode, response);
      if (done) done(std::move(outcome));
    };
    if (!sent) return end(refusal(sent.error()), {});
    start_exchange(context, *sent, std::move(end));
  }

  /// Blocks for a call that carries no tensor.
  grpc::Status ask(const char* method, grpc::ClientContext& context,
                   const Result<std::string>& question,
                   const std::function<Status(const Reader&, const Limits&)>& read_answer) const;

 private:
  using End = std::function<void(const grpc::Status&, const grpc::ByteBuffer&)>;

  template <class Request>
  Result<grpc::ByteBuffer> write(const Request& request) const {
    return guarded([&]() -> Result<grpc::ByteBuffer> {
      const auto parts = to_parts(request, encode_);
      TW_TRY(parts);
      return share_parts(*parts, parts->owner());
    });
  }

  template <class Response>
  static grpc::Status conclude(const grpc::Status& status, const grpc::ByteBuffer& received,
                               const DecodeOptions& options, Response& response) {
    clear_message(response);
    if (!status.ok()) return status;
    const Status read = guarded([&]() -> Status {
      ReceivedSlices slices;
      TW_TRY(slices.open(received));
      return from_bytes(slices.bytes(), response, options);
    });
    return read ? status : unreadable(read.error());
  }

  static grpc::Status unreadable(const Error& error);
  grpc::Status exchange(const grpc::internal::RpcMethod& method, grpc::ClientContext& context,
                        const grpc::ByteBuffer& sent, grpc::ByteBuffer& received) const;
  void start_exchange(grpc::ClientContext& context, grpc::ByteBuffer& sent, End end) const;

  std::shared_ptr<grpc::ChannelInterface> channel_;
  grpc::internal::RpcMethod method_;
  EncodeOptions encode_;
  std::shared_ptr<const DecodeOptions> decode_;
};

}  // namespace tensorwire::detail::rpc
