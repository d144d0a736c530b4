#include "grpc/transport/responder.h"

#include <cstdio>
#include <exception>

namespace tensorwire::detail::rpc {
namespace {

// Leaves only the outputs that are `wanted`, if any are. `field` is where those were named.
Status keep_outputs(const std::vector<std::string>& wanted, std::string_view field,
                    NamedTensors& outputs) {
  if (wanted.empty()) return {};
  NamedTensors kept;
  for (const std::string& name : wanted) {
    const SharedTensor* output = outputs.find(name);
    if (output == nullptr) return of_request(in_context(field, outputs.view(name).error()));
    kept.set(name, *output);
  }
  outputs = std::move(kept);
  return {};
}

Status as_reply(Status written) { return within("cannot write the reply", std::move(written)); }

}  // namespace

grpc::Status own_fault(const std::string& detail, const ErrorSink& on_error) {
  try {
    if (on_error) {
      on_error(detail);
    } else {
      std::fprintf(stderr, "tensorwire: a call failed: %s\n", detail.c_str());
    }
  } catch (...) {  // The call must still end, and there is nobody left to tell.
  }
  return {grpc::StatusCode::INTERNAL, "internal error"};
}

void complete(const PredictRequest& request, PredictResponse& response) {
  if (response.model == ModelSpec()) response.model = request.model;
}

void complete(const InferRequest& request, InferResponse& response) {
  if (response.model.empty()) response.model = request.model;
  if (response.version.empty()) response.version = request.version;
  if (response.id.empty()) response.id = request.id;
}

Status Responder::take_bytes(grpc::ByteBuffer& wire, ReceivedRequest& received,
                             Reservation& charged) const {
  TW_TRY(charged.grow(wire.Length()));
  TW_TRY(received.slices.open(wire, CallMemory::large_message));
  if (wire.Length() >= CallMemory::large_message) memory->keep_pages_of(received.slices.slices());
  wire.Clear();
  received.inputs.source.slices = received.slices.bytes();
  return {};
}

// The reply counts as in flight until gRPC has sent it.
template <class Write>
grpc::Status Responder::send(std::size_t held, grpc::ByteBuffer& sent, Write write) const {
  const Status written = guarded([&]() -> Status {
    Reservation charged(memory, held);
    Outgoing message([&charged](std::size_t size) {
      // A tiny message has no shared slice to hold the charge, and is not worth a lock.
      return size < smallest_shared_slice ? Status() : charged.grow(size - charged.size());
    });
    TW_TRY(write(message));
    const Parts parts = std::move(message).finish();
    // A pair is destroyed from the back, so the memory is free by the time that it is refunded.
    grpc::ByteBuffer whole =
        charged.size() == 0 ? share_parts(parts, parts.owner())
                            : share_parts(parts, std::make_shared<std::pair<Reservation, Parts>>(
                                                     std::move(charged), parts));
    sent.Swap(&whole);
    return {};
  });
  return written ? grpc::Status::OK : status_of(written.error());
}

grpc::Status Responder::reply(const PredictRequest& request, PredictResponse& response,
                              std::size_t held, grpc::ByteBuffer& sent) const {
  return send(held, sent, [&](Outgoing& message) -> Status {
    TW_TRY(keep_outputs(request.output_filter, "output_filter", response.outputs));
    return as_reply(write_message(response, encode, message));
  });
}

grpc::Status Responder::reply(const InferRequest& request, InferResponse& response,
                              std::size_t held, grpc::ByteBuffer& sent) const {
  return send(held, sent, [&](Outgoing& message) -> Status {
    TW_TRY(keep_outputs(request.outputs, "outputs", response.outputs));
    std::erase_if(response.output_parameters, [&](const auto& entry) {
      return !request.outputs.empty() && response.outputs.find(entry.first) == nullptr;
    });
    return as_reply(write_message(response, encode, message, request.outputs));
  });
}

grpc::Status Responder::status_of_exception() const {
  try {
    throw;
  } catch (const Exception& failure) {
    return status_of(failure.error());
  } catch (const std::exception& failure) {
    return own_fault(failure.what(), on_error);
  } catch (...) {
    return own_fault("the handler threw something that is no std::exception", on_error);
  }
}

}  // namespace tensorwire::detail::rpc
