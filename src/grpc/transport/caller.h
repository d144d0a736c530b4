#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/impl/rpc_method.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "codec/wire/reader.h"
#include "grpc/transport/incoming.h"
#include "grpc/transport/outgoing.h"
#include "grpc/transport/slices.h"
#include "tensorwire/grpc/adapter.h"

namespace tensorwire::detail::rpc {

/// The client's end of either protocol. incoming.h says what a Protocol has.
class Caller {
 public:
  using Done = std::function<void(grpc::Status)>;

  /// `method` is the one that carries tensors.
  Caller(std::shared_ptr<grpc::ChannelInterface> channel, const char* method, EncodeOptions encode,
         DecodeOptions decode);

  template <class Protocol>
  grpc::Status call(grpc::ClientContext& context, const typename Protocol::Request& request,
                    typename Protocol::Response& response) const {
    const auto sent = write<Protocol>(request);
    if (!sent) return conclude<Protocol>(to_status(sent.error()), {}, *decode_, response);
    grpc::ByteBuffer received;
    const grpc::Status status = exchange(method_, context, *sent, received);
    return conclude<Protocol>(status, received, *decode_, response);
  }

  template <class Protocol>
  void start(grpc::ClientContext& context, const typename Protocol::Request& request,
             typename Protocol::Response& response, Done done) const {
    auto sent = write<Protocol>(request);
    // This holds the options and not the caller, so that it is never the one to destroy a channel.
    auto end = [&response, decode = decode_, done = std::move(done)](
                   const grpc::Status& status, const grpc::ByteBuffer& received) {
      grpc::Status outcome = conclude<Protocol>(status, received, *decode, response);
      if (done) done(std::move(outcome));
    };
    if (!sent) return end(to_status(sent.error()), {});
    start_exchange(context, *sent, std::move(end));
  }

  /// Blocks for a call that carries no tensor.
  grpc::Status ask(const char* method, grpc::ClientContext& context,
                   const Result<std::string>& question,
                   const std::function<Status(const Reader&, const Limits&)>& read_answer) const;

 private:
  using End = std::function<void(const grpc::Status&, const grpc::ByteBuffer&)>;

  template <class Protocol>
  Result<grpc::ByteBuffer> write(const typename Protocol::Request& request) const {
    return guarded([&]() -> Result<grpc::ByteBuffer> {
      Outgoing message;
      TW_TRY(Protocol::write(request, encode_, message));
      return std::move(message).finish();
    });
  }

  template <class Protocol>
  static grpc::Status conclude(const grpc::Status& status, const grpc::ByteBuffer& received,
                               const DecodeOptions& options,
                               typename Protocol::Response& response) {
    empty_but_for_memory(response);
    if (!status.ok()) return status;
    const Status read = guarded([&]() -> Status {
      ReceivedSlices slices;
      TW_TRY(slices.open(received));
      typename Protocol::Reader reader(options);
      TW_TRY(reader.read(slices.bytes(), response));
      return reader.decode_reusing(response.outputs);
    });
    if (read) return status;
    empty_but_for_memory(response);
    return unreadable(read.error());
  }

  template <class Response>
  static void empty_but_for_memory(Response& response) {
    NamedTensors outputs = std::move(response.outputs);
    outputs.clear();
    response = {.outputs = std::move(outputs)};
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
