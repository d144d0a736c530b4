#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "grpc/transport/call_memory.h"
#include "grpc/transport/incoming.h"
#include "grpc/transport/outgoing.h"
#include "grpc/transport/slices.h"
#include "tensorwire/grpc/adapter.h"

namespace tensorwire::detail::rpc {

/// What every call of one service needs. A call may outlive the service, so they share it.
class Responder {
 public:
  template <class Options>
  explicit Responder(const Options& options)
      : decode(options.decode),
        encode(options.encode),
        memory(std::make_shared<CallMemory>(options.memory)),
        on_error_(options.on_error) {}

  /// Tells the user, and gives a status that tells the client nothing.
  grpc::Status own_fault(const std::string& detail) const;

  grpc::Status status_of(const Error& error) const;

  /// Call it while an exception is being handled.
  grpc::Status status_of_exception() const;

  /// `held` is what the request has been charged.
  template <class Protocol>
  grpc::Status reply(const typename Protocol::Request& request,
                     typename Protocol::Response& response, std::size_t held,
                     grpc::ByteBuffer& sent) const {
    if (Status kept = guarded([&] { return Protocol::keep_wanted(request, response); }); !kept) {
      return to_status(kept.error());
    }
    const Status written = guarded([&]() -> Status {
      Outgoing message(Reservation(memory, held));
      TW_TRY(Protocol::write_reply(request, response, encode, message));
      grpc::ByteBuffer whole = std::move(message).finish();
      sent.Swap(&whole);
      return {};
    });
    return written ? grpc::Status::OK : unwritable(written.error());
  }

  grpc::Status unwritable(const Error& error) const;

  const DecodeOptions decode;
  const EncodeOptions encode;
  const std::shared_ptr<CallMemory> memory;

 private:
  std::function<void(const std::string&)> on_error_;
};

/// A request's bytes, and its tensors in them.
template <class Protocol>
struct ReceivedRequest {
  explicit ReceivedRequest(const DecodeOptions& options) : reader(options) {
    reader.mark_as_request();
  }

  /// Takes the bytes out of `wire`, and charges them and all that they will decode to.
  Status read(grpc::ByteBuffer& wire, typename Protocol::Request& request, CallMemory& memory,
              Reservation& charged) {
    constexpr std::size_t upkeep_of_a_tensor = 1024;
    TW_TRY(charged.grow(wire.Length()));
    TW_TRY(slices.open(wire, CallMemory::large_message));
    if (wire.Length() >= CallMemory::large_message) memory.keep_pages_of(slices.slices());
    wire.Clear();
    TW_TRY(reader.read(slices.bytes(), request));
    return charged.grow(saturating_add(reader.block_size(), reader.count() * upkeep_of_a_tensor));
  }

  Status decode(CallMemory& memory, NamedTensors& inputs) const {
    auto block = memory.block(reader.block_size());
    TW_TRY(block);
    return reader.decode(std::move(*block), inputs);
  }

  ReceivedSlices slices;
  typename Protocol::Reader reader;
};

/// Leaves only the outputs that are `wanted`, if any are. `field` is where those were named.
Status keep_outputs(const std::vector<std::string>& wanted, std::string_view field,
                    NamedTensors& outputs);

}  // namespace tensorwire::detail::rpc
