#pragma once

// Either end of a call as plain bytes.

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/client_unary_call.h>
#include <grpcpp/support/method_handler.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "support/slices.h"

namespace tensorwire::test {

using grpc::internal::RpcMethod;

inline constexpr const char* predict_path = "/tensorflow.serving.PredictionService/Predict";
inline constexpr const char* infer_path = "/inference.GRPCInferenceService/ModelInfer";

inline std::string text_of(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  EXPECT_TRUE(buffer.DumpToSingleSlice(&slice).ok());
  return {slice.begin(), slice.end()};
}

inline grpc::ByteBuffer cut_randomly(const std::string& wire, std::mt19937_64& random) {
  std::vector<grpc::Slice> slices(1);
  const Sliced sliced = Sliced::randomly(wire, random);
  for (const Bytes slice : sliced.slices()) {
    if (!slice.empty()) slices.emplace_back(slice.data(), slice.size());
  }
  return {slices.data(), slices.size()};
}

/// Keeps the bytes of a request, and answers with any bytes.
struct RawService : grpc::Service {
  explicit RawService(const char* method_name = predict_path) {
    using Handler =
        grpc::internal::RpcMethodHandler<RawService, grpc::ByteBuffer, grpc::ByteBuffer>;
    const auto serve = [](RawService* self, grpc::ServerContext*, const grpc::ByteBuffer* request,
                          grpc::ByteBuffer* response) {
      self->seen = text_of(*request);
      *response = self->reply;
      return grpc::Status::OK;
    };
    AddMethod(new grpc::internal::RpcServiceMethod(method_name, RpcMethod::NORMAL_RPC,
                                                   new Handler(serve, this)));
  }

  std::string seen;
  grpc::ByteBuffer reply;
};

inline grpc::Status raw_call(grpc::Channel& channel, const grpc::ByteBuffer& request,
                             grpc::ByteBuffer& reply, const char* method_name = predict_path) {
  grpc::ClientContext context;
  return grpc::internal::BlockingUnaryCall(&channel, RpcMethod(method_name, RpcMethod::NORMAL_RPC),
                                           &context, request, &reply);
}

}  // namespace tensorwire::test
