#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/status.h>

#include <functional>
#include <memory>

#include "tensorwire/grpc/metadata.h"
#include "tensorwire/requests.h"

namespace tensorwire {
namespace detail::rpc {
class Caller;
}

struct PredictClientOptions {
  /// For inputs, which are raw by default.
  EncodeOptions encode{};
  /// For outputs.
  DecodeOptions decode{};
};

/// Calls tensorflow.serving.PredictionService. Threads may share one client.
class TENSORWIRE_API PredictClient {
 public:
  explicit PredictClient(std::shared_ptr<grpc::ChannelInterface> channel,
                         PredictClientOptions options = {});
  // Moving copies, so that no client is ever without a channel.
  PredictClient(const PredictClient&) = default;
  PredictClient& operator=(const PredictClient&) = default;

  /// Blocks until the call ends. `request` can be sent again, with a new context, and may be
  /// destroyed at once, even after a timeout. `response` lends its memory to the new outputs, and
  /// is empty after a failure.
  ///
  /// A request that cannot be written is INVALID_ARGUMENT, and a reply that cannot be read
  /// INTERNAL.
  [[nodiscard]] grpc::Status predict(grpc::ClientContext& context, const PredictRequest& request,
                                     PredictResponse& response) const;

  /// Returns at once, and calls `done` exactly once: on a thread of gRPC's, where it must neither
  /// block nor throw, or before returning if the request cannot be written. `context` and
  /// `response` must last until then; `request` and the client need not.
  void predict_async(grpc::ClientContext& context, const PredictRequest& request,
                     PredictResponse& response, std::function<void(grpc::Status)> done) const;

  /// Asks GetModelMetadata about the signature that `model` names, else "serving_default". If the
  /// model has no such signature, NOT_FOUND lists those that it has. Tensors come in order of name.
  [[nodiscard]] grpc::Status metadata(grpc::ClientContext& context, const ModelSpec& model,
                                      ModelMetadata& metadata) const;

 private:
  std::shared_ptr<const detail::rpc::Caller> caller_;
};

}  // namespace tensorwire
