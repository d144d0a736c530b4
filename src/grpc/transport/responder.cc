#include "grpc/transport/responder.h"

#include <cstdio>
#include <exception>

namespace tensorwire::detail::rpc {

grpc::Status Responder::own_fault(const std::string& detail) const {
  try {
    if (on_error_) {
      on_error_(detail);
    } else {
      std::fprintf(stderr, "tensorwire: a call failed: %s\n", detail.c_str());
    }
  } catch (...) {  // The call must still end, and there is nobody left to tell.
  }
  return {grpc::StatusCode::INTERNAL, "internal error"};
}

grpc::Status Responder::status_of(const Error& error) const {
  if (error.whose != Whose::request) return own_fault(error.message);
  // The room that the handler has for an input is part of what it asks of the request.
  if (error.code != ErrorCode::buffer_too_small) return to_status(error);
  return {grpc::StatusCode::INVALID_ARGUMENT, error.message};
}

grpc::Status Responder::status_of_exception() const {
  try {
    throw;
  } catch (const Exception& failure) {
    return status_of(failure.error());
  } catch (const std::exception& failure) {
    return own_fault(failure.what());
  } catch (...) {
    return own_fault("the handler threw something that is no std::exception");
  }
}

// The cause speaks only of the reply, which the client was to have anyway.
grpc::Status Responder::unwritable(const Error& error) const {
  const std::string message = "cannot write the reply: " + error.message;
  if (error.code == ErrorCode::out_of_memory) {
    return {grpc::StatusCode::RESOURCE_EXHAUSTED, message};
  }
  return {own_fault(message).error_code(), message};
}

Status keep_outputs(const std::vector<std::string>& wanted, std::string_view field,
                    NamedTensors& outputs) {
  if (wanted.empty()) return {};
  NamedTensors kept;
  for (const std::string& name : wanted) {
    const SharedTensor* output = outputs.find(name);
    if (output == nullptr) return in_context(field, outputs.view(name).error());
    kept.set(name, *output);
  }
  outputs = std::move(kept);
  return {};
}

}  // namespace tensorwire::detail::rpc
