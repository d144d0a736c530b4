#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string_view>

#include "tensorwire/grpc.h"

namespace tensorwire::test {

/// first, first + 1, ...
template <class T>
SharedTensor counting(const Shape& shape, T first = 0) {
  Tensor tensor = Tensor::allocate(dtype_of<T>, shape).value();
  const auto values = tensor.values<T>().value();
  std::iota(values.begin(), values.end(), first);
  return tensor;
}

inline bool same_tensor(const SharedTensor* found, const SharedTensor& expected) {
  if (found == nullptr || found->dtype() != expected.dtype() ||
      found->shape() != expected.shape()) {
    return false;
  }
  if (expected.dtype() == DType::string) {
    return std::ranges::equal(found->strings().value(), expected.strings().value());
  }
  const auto text = [](Bytes bytes) {
    return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  return text(found->bytes()) == text(expected.bytes());
}

inline grpc::Status echo(grpc::ServerContext& /*context*/, const PredictRequest& request,
                         PredictResponse& response) {
  response.outputs = request.inputs;
  return grpc::Status::OK;
}

inline PredictRequest request_of(SharedTensor x) {
  PredictRequest request{.model = {.name = "model"}};
  request.inputs.set("x", std::move(x));
  return request;
}

inline grpc::Status call(const PredictClient& client, const PredictRequest& request,
                         PredictResponse& response) {
  grpc::ClientContext context;
  return client.predict(context, request, response);
}

inline grpc::Status echo_infer(grpc::ServerContext& /*context*/, const InferRequest& request,
                               InferResponse& response) {
  response.outputs = request.inputs;
  response.parameters = request.parameters;
  response.output_parameters = request.input_parameters;
  return grpc::Status::OK;
}

inline InferRequest infer_request_of(SharedTensor x) {
  InferRequest request{.model = "model"};
  request.inputs.set("x", std::move(x));
  return request;
}

inline grpc::Status call(const InferClient& client, const InferRequest& request,
                         InferResponse& response) {
  grpc::ClientContext context;
  return client.infer(context, request, response);
}

/// A context for one call, as an argument: `Once().get()`.
struct Once : grpc::ClientContext {
  grpc::ClientContext& get() { return *this; }
};

/// Whether the status has this code, and these words in its message.
inline testing::AssertionResult is(const grpc::Status& status, grpc::StatusCode code,
                                   std::string_view words = {}) {
  if (status.error_code() == code && status.error_message().find(words) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status.error_code() << ": " << status.error_message();
}

}  // namespace tensorwire::test
