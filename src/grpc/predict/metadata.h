#pragma once

#include <grpcpp/support/status.h>

#include <map>
#include <string>
#include <vector>

#include "codec/wire/field.h"
#include "tensorwire/grpc/metadata.h"
#include "tensorwire/requests.h"

// Both ends of TensorFlow Serving's GetModelMetadata.
namespace tensorwire::detail::rpc {

inline constexpr const char* predict_method = "/tensorflow.serving.PredictionService/Predict";
inline constexpr const char* get_model_metadata_method =
    "/tensorflow.serving.PredictionService/GetModelMetadata";

using Signatures = std::map<std::string, ModelMetadata>;

Result<std::string> write_signatures_question(const ModelSpec& model);

Status read_signatures(const Reader& answer, const Limits& limits, ModelSpec& model,
                       Signatures& signatures);

grpc::Status answer_with_signatures(const std::vector<ModelMetadata>& models,
                                    const Reader& question, const Limits& limits, std::string& out);

}  // namespace tensorwire::detail::rpc
