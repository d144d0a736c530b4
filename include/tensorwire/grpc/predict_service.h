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

using PredictCall = ServerCall<PredictRequest, PredictResponse>;

struct PredictServiceOptions {
  /// For inputs.
  RequestOptions decode{};
  /// For outputs.
  PredictReplyOptions encode{};
  /// The models served, with an entry for each signature. A request must match one before the
  /// handler sees it, and GetModelMetadata answers from them. With none, the handler gets every
  /// request, and that method is left for another service to have.
  std::vector<ModelMetadata> models{};
  ServiceMemory memory{};
  /// Gets the detail of each failure of the server's own, from several threads at once. Without it,
  /// the detail goes to standard error.
  std::function<void(const std::string& detail)> on_error{};
};

/// Serves /tensorflow.serving.PredictionService/Predict, once it is given to
/// grpc::ServerBuilder::RegisterService. It must outlive the server.
///
/// A request with a bad or oversized tensor gets INVALID_ARGUMENT naming the input, and does not
/// reach the handler. If a handler throws from value() because an input is missing or has the wrong
/// dtype or shape, that is INVALID_ARGUMENT too. Any other exception is INTERNAL, with no detail.
class TENSORWIRE_API PredictService final : public grpc::Service {
 public:
  /// Runs on gRPC's threads, several at once, and may block. The response starts with the request's
  /// model and no outputs, and the request's output filter is applied to it afterwards.
  using Handler =
      std::function<grpc::Status(grpc::ServerContext&, const PredictRequest&, PredictResponse&)>;

  /// Runs on gRPC's threads and must not block; the call holds no thread while it waits. The
  /// context lasts until the handler returns. A fault in an input's values shows when they are
  /// decoded.
  using AsyncHandler = std::function<void(grpc::CallbackServerContext&, PredictCall)>;

  explicit PredictService(Handler handler, PredictServiceOptions options = {});

  template <detail::AsyncHandlerOnly<Handler, AsyncHandler> F>
  explicit PredictService(F handler, PredictServiceOptions options = {}) {
    serve_async(std::move(handler), std::move(options));
  }

  PredictService(const PredictService&) = delete;
  PredictService& operator=(const PredictService&) = delete;
  ~PredictService() override;

 private:
  void serve_async(AsyncHandler handler, PredictServiceOptions options);
};

}  // namespace tensorwire
