#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <cstddef>
#include <functional>
#include <memory>

#include "tensorwire/grpc/predict.h"

namespace tensorwire {

/// What one request may take by default: fit for callers who are not trusted.
inline constexpr Limits request_limits{.max_decoded_bytes = std::size_t{256} << 20,
                                       .max_fill_bytes = std::size_t{64} << 20,
                                       .max_depth = 32,
                                       .max_tensors = 4096};

struct PredictServiceOptions {
  /// For inputs.
  DecodeOptions decode{.limits = request_limits};
  /// For outputs. TensorFlow Serving answers in typed fields, and many clients read only those.
  EncodeOptions encode{.encoding = Encoding::typed};
};

/// Serves /tensorflow.serving.PredictionService/Predict, once it is given to
/// grpc::ServerBuilder::RegisterService. It must outlive the server.
///
/// A request with a bad or oversized tensor gets INVALID_ARGUMENT naming the input, and does not
/// reach the handler.
class TENSORWIRE_API PredictService final : public grpc::Service {
 public:
  /// Runs on gRPC's threads, several at once, and may block. The response starts with the request's
  /// model and no outputs, and the request's output filter is applied to it afterwards. An
  /// Exception from Result::value() is answered as by to_status.
  using Handler =
      std::function<grpc::Status(grpc::ServerContext&, const PredictRequest&, PredictResponse&)>;

  explicit PredictService(Handler handler, PredictServiceOptions options = {});
  PredictService(const PredictService&) = delete;
  PredictService& operator=(const PredictService&) = delete;
  ~PredictService() override;

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace tensorwire
