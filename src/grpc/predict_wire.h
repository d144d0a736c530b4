#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <string_view>

#include "tensorwire/grpc/predict.h"

namespace tensorwire::detail {

inline constexpr const char* predict_method = "/tensorflow.serving.PredictionService/Predict";

/// The structs of predict.h to and from TensorFlow Serving's messages. A failed read may leave
/// some of the tensors behind.
struct PredictWire {
  static Result<grpc::ByteBuffer> write(const PredictRequest& request,
                                        const EncodeOptions& options);
  static Result<grpc::ByteBuffer> write(const PredictResponse& response,
                                        const EncodeOptions& options);

  static Result<void> read(const grpc::ByteBuffer& wire, PredictRequest& reused,
                           const DecodeOptions& options);
  static Result<void> read(const grpc::ByteBuffer& wire, PredictResponse& reused,
                           const DecodeOptions& options);

 private:
  template <class Message, class Map>
  static Result<void> read_tensors(const grpc::ByteBuffer& wire, Message& rest,
                                   std::string_view field, const Map& stubs, NamedTensors& reused,
                                   const DecodeOptions& options);
};

}  // namespace tensorwire::detail
