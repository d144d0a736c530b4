#pragma once

#include <grpcpp/support/byte_buffer.h>

#include "tensorwire/grpc/predict.h"

// The structs of predict.h to and from TensorFlow Serving's messages. The adapter gives the same
// results, but its way through generated messages and paths adds a fifth to a small call.
namespace tensorwire::detail {

inline constexpr const char* predict_method = "/tensorflow.serving.PredictionService/Predict";

Result<grpc::ByteBuffer> write_predict(const PredictRequest& request, const EncodeOptions& options);
Result<grpc::ByteBuffer> write_predict(const PredictResponse& response,
                                       const EncodeOptions& options);

/// A failed read may leave part of the message behind.
Result<void> read_predict(const grpc::ByteBuffer& wire, PredictRequest& reused,
                          const DecodeOptions& options);
Result<void> read_predict(const grpc::ByteBuffer& wire, PredictResponse& reused,
                          const DecodeOptions& options);

}  // namespace tensorwire::detail
