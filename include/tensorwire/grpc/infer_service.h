#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tensorwire/grpc/metadata.h"
#include "tensorwire/grpc/server_call.h"
#include "tensorwire/requests.h"

namespace tensorwire {

using InferCall = ServerCall<InferRequest, InferResponse>;

struct InferServiceOptions {
  /// For inputs.
  RequestOptions decode{};
  /// For outputs, which are raw by default. tritonclient reads no others.
  EncodeOptions encode = EncodeOptions();
  /// The models served. A request must match one before the handler sees it, and ModelMetadata and
  /// ModelReady answer from them. With none, the handler gets every request.
  std::vector<ModelMetadata> models{};
  ServiceMemory memory{};
  /// As PredictServiceOptions::on_error.
  std::function<void(const std::string& detail)> on_error{};
  /// Answers ModelReady, and with an empty model ServerReady. It runs as the handler does. Without
  /// it, all is ready.
  std::function<bool(const std::string& model, const std::string& version)> ready{};
  ServerMetadata server{.name = "tensorwire"};
};

/// Serves inference.GRPCInferenceService on the terms of PredictService: ModelInfer, ModelMetadata,
/// ServerMetadata, ModelReady, ServerReady and ServerLive. A request that has an input, or wants an
/// output, in shared memory gets INVALID_ARGUMENT.
class TENSORWIRE_API InferService final : public grpc::Service {
 public:
  /// May block. The response starts with the request's model, version and id. If the request names
  /// outputs, only those are sent, in its order.
  using Handler =
      std::function<grpc::Status(grpc::ServerContext&, const InferRequest&, InferResponse&)>;

  /// Must not block.
  using AsyncHandler = std::function<void(grpc::CallbackServerContext&, InferCall)>;

  explicit InferService(Handler handler, InferServiceOptions options = {});

  template <detail::AsyncHandlerOnly<Handler, AsyncHandler> F>
  explicit InferService(F handler, InferServiceOptions options = {}) {
    serve_async(std::move(handler), std::move(options));
  }

  InferService(const InferService&) = delete;
  InferService& operator=(const InferService&) = delete;
  ~InferService() override;

 private:
  void serve_async(AsyncHandler handler, InferServiceOptions options);
};

}  // namespace tensorwire
