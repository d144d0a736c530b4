#include <utility>

#include "core/text.h"
#include "grpc/predict/metadata.h"
#include "grpc/transport/caller.h"
#include "grpc/transport/models.h"
#include "tensorwire/grpc/predict_client.h"

namespace tensorwire {

using namespace detail::rpc;

PredictClient::PredictClient(std::shared_ptr<grpc::ChannelInterface> channel,
                             PredictClientOptions options)
    : caller_(std::make_shared<const Caller>(std::move(channel), predict_method,
                                             std::move(options.encode),
                                             std::move(options.decode))) {}

grpc::Status PredictClient::predict(grpc::ClientContext& context, const PredictRequest& request,
                                    PredictResponse& response) const {
  return caller_->call(context, request, response);
}

void PredictClient::predict_async(grpc::ClientContext& context, const PredictRequest& request,
                                  PredictResponse& response,
                                  std::function<void(grpc::Status)> done) const {
  caller_->start(context, request, response, std::move(done));
}

grpc::Status PredictClient::metadata(grpc::ClientContext& context, const ModelSpec& model,
                                     ModelMetadata& metadata) const {
  metadata = {};
  ModelSpec answered;
  Signatures signatures;
  grpc::Status status =
      caller_->ask(get_model_metadata_method, context, write_signatures_question(model),
                   [&](const Reader& answer, const Limits& limits) {
                     return read_signatures(answer, limits, answered, signatures);
                   });
  if (!status.ok()) return status;

  const std::string wanted = signature_or_default(model.signature_name);
  const auto found = signatures.find(wanted);
  if (found == signatures.end()) {
    std::string names;
    for (const auto& other : signatures)
      names += (names.empty() ? "\"" : ", \"") + other.first + '"';
    return {grpc::StatusCode::NOT_FOUND, "the model has no signature \"" + printable(wanted) +
                                             "\"; found " +
                                             (names.empty() ? "none" : printable(names))};
  }
  metadata = std::move(found->second);
  metadata.name = std::move(answered.name);
  if (answered.version) metadata.versions = {std::to_string(*answered.version)};
  return status;
}

}  // namespace tensorwire
