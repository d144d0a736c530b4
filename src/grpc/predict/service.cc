#include <utility>

#include "grpc/predict/metadata.h"
#include "grpc/transport/server_call.h"
#include "tensorwire/grpc/predict_service.h"

namespace tensorwire {
namespace detail::rpc {

namespace {

template <class Handler>
Methods predict_methods(Handler handler, MethodForm form, PredictServiceOptions options) {
  const auto responder = std::make_shared<const Responder>(options);
  Methods methods;
  methods.push_back(tensor_method(predict_method, responder, std::move(handler)));
  if (options.models.empty()) return methods;
  methods.push_back(
      small_method(get_model_metadata_method, form, responder,
                   [models = std::move(options.models)](const Reader& question,
                                                        const Limits& limits, std::string& out) {
                     return answer_with_signatures(models, question, limits, out);
                   }));
  return methods;
}

}  // namespace
}  // namespace detail::rpc

using namespace detail::rpc;

template class ServerCall<PredictRequest, PredictResponse>;

PredictService::PredictService(Handler handler, PredictServiceOptions options) {
  for (auto& method :
       predict_methods(std::move(handler), MethodForm::blocking, std::move(options))) {
    AddMethod(method.release());
  }
}

void PredictService::serve_async(AsyncHandler handler, PredictServiceOptions options) {
  for (auto& method :
       predict_methods(std::move(handler), MethodForm::callback, std::move(options))) {
    AddMethod(method.release());
  }
}

PredictService::~PredictService() = default;

}  // namespace tensorwire
