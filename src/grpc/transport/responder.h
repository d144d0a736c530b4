#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "codec/requests/outgoing.h"
#include "grpc/transport/call_memory.h"
#include "grpc/transport/models.h"
#include "grpc/transport/slices.h"

namespace tensorwire::detail::rpc {

using ErrorSink = std::function<void(const std::string&)>;

/// Tells `on_error`, or else standard error, and gives a status that tells the client nothing.
grpc::Status own_fault(const std::string& detail, const ErrorSink& on_error);

/// Each gives a response the model's names that it lacks, from the request.
void complete(const PredictRequest& request, PredictResponse& response);
void complete(const InferRequest& request, InferResponse& response);

/// A request's bytes, and its tensors in them.
struct ReceivedRequest {
  explicit ReceivedRequest(const DecodeOptions& options) : inputs(options, Whose::request) {}

  ReceivedSlices slices;
  Received inputs;
};

/// What every call of one service needs. A call may outlive the service, so they share it.
class Responder {
 public:
  template <class Options>
  explicit Responder(const Options& options)
      : decode(options.decode),
        encode(options.encode),
        models(options.models),
        memory(std::make_shared<CallMemory>(options.memory)),
        on_error(options.on_error) {}

  /// Takes the bytes out of `wire`, reads all but the tensors, and makes every check that comes
  /// before the handler. The bytes, and all that they will decode to, are added to `charged`.
  template <class Request>
  grpc::Status receive(grpc::ByteBuffer& wire, Request& request, ReceivedRequest& received,
                       Reservation& charged) const {
    constexpr std::size_t upkeep_of_a_tensor = 1024;
    Received& inputs = received.inputs;
    grpc::Status described;
    const Status read = guarded([&]() -> Status {
      TW_TRY(take_bytes(wire, received, charged));
      TW_TRY(read_message(inputs, request));
      described = check_request(models, request, inputs);
      if (!described.ok()) return {};
      TW_TRY(inputs.charge());
      return charged.grow(saturating_add(inputs.block_size, inputs.size() * upkeep_of_a_tensor));
    });
    return read ? described : refusal(read.error());
  }

  /// Each writes the outputs that the request wants. `held` is what the request has been charged.
  grpc::Status reply(const PredictRequest& request, PredictResponse& response, std::size_t held,
                     grpc::ByteBuffer& sent) const;
  grpc::Status reply(const InferRequest& request, InferResponse& response, std::size_t held,
                     grpc::ByteBuffer& sent) const;

  grpc::Status status_of(const Error& error) const {
    return error.whose == Whose::request ? refusal(error) : own_fault(error.message, on_error);
  }

  /// Call it while an exception is being handled.
  grpc::Status status_of_exception() const;

  const DecodeOptions decode;
  const EncodeOptions encode;
  const Models models;
  const std::shared_ptr<CallMemory> memory;
  const ErrorSink on_error;

 private:
  Status take_bytes(grpc::ByteBuffer& wire, ReceivedRequest& received, Reservation& charged) const;

  template <class Write>
  grpc::Status send(std::size_t held, grpc::ByteBuffer& sent, Write write) const;
};

}  // namespace tensorwire::detail::rpc
