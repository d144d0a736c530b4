#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/status.h>

#include <memory>

#include "tensorwire/grpc/predict.h"

namespace tensorwire {

struct PredictClientOptions {
  /// For inputs, which are raw by default.
  EncodeOptions encode{};
  /// For outputs.
  DecodeOptions decode{};
};

/// Calls /tensorflow.serving.PredictionService/Predict. Threads may share one client.
class TENSORWIRE_API PredictClient {
 public:
  explicit PredictClient(std::shared_ptr<grpc::ChannelInterface> channel,
                         PredictClientOptions options = {});

  /// Blocks until the call ends. `request` can be sent again, with a new context, and may be
  /// destroyed at once, even after a timeout. `response` lends its memory to the new outputs, and
  /// is empty after a failure.
  ///
  /// A request that cannot be written is INVALID_ARGUMENT, and a reply that cannot be read
  /// INTERNAL.
  [[nodiscard]] grpc::Status predict(grpc::ClientContext& context, const PredictRequest& request,
                                     PredictResponse& response) const;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

}  // namespace tensorwire
