#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/support/status.h>

#include <functional>
#include <memory>
#include <string_view>

#include "tensorwire/grpc/metadata.h"
#include "tensorwire/requests.h"

namespace tensorwire {
namespace detail::rpc {
class Caller;
}

struct InferClientOptions {
  /// For inputs, which are raw by default. One float16 or bfloat16 tensor makes them all raw.
  EncodeOptions encode{};
  /// For outputs.
  DecodeOptions decode{};
};

/// Calls inference.GRPCInferenceService, the KServe v2 service of servers such as Triton and
/// MLServer. Threads may share one client. Each call leaves its result empty, or false, on a
/// failure.
class TENSORWIRE_API InferClient {
 public:
  explicit InferClient(std::shared_ptr<grpc::ChannelInterface> channel,
                       InferClientOptions options = {});
  // Moving copies, so that no client is ever without a channel.
  InferClient(const InferClient&) = default;
  InferClient& operator=(const InferClient&) = default;

  /// ModelInfer, on the terms of PredictClient::predict.
  [[nodiscard]] grpc::Status infer(grpc::ClientContext& context, const InferRequest& request,
                                   InferResponse& response) const;

  /// ModelInfer, on the terms of PredictClient::predict_async.
  void infer_async(grpc::ClientContext& context, const InferRequest& request,
                   InferResponse& response, std::function<void(grpc::Status)> done) const;

  /// ModelMetadata. With no version, the server picks one.
  [[nodiscard]] grpc::Status metadata(grpc::ClientContext& context, std::string_view model,
                                      std::string_view version, ModelMetadata& metadata) const;
  [[nodiscard]] grpc::Status metadata(grpc::ClientContext& context, std::string_view model,
                                      ModelMetadata& found) const {
    return metadata(context, model, {}, found);
  }
  /// ServerMetadata.
  [[nodiscard]] grpc::Status metadata(grpc::ClientContext& context, ServerMetadata& metadata) const;

  /// ModelReady. Of a model that they do not have, some servers say false and others fail.
  [[nodiscard]] grpc::Status ready(grpc::ClientContext& context, std::string_view model,
                                   std::string_view version, bool& is_ready) const;
  [[nodiscard]] grpc::Status ready(grpc::ClientContext& context, std::string_view model,
                                   bool& is_ready) const {
    return ready(context, model, {}, is_ready);
  }
  /// ServerReady.
  [[nodiscard]] grpc::Status ready(grpc::ClientContext& context, bool& is_ready) const;

  /// ServerLive.
  [[nodiscard]] grpc::Status live(grpc::ClientContext& context, bool& is_live) const;

 private:
  std::shared_ptr<const detail::rpc::Caller> caller_;
};

}  // namespace tensorwire
