#pragma once

#include <grpcpp/support/status.h>

#include <string>
#include <string_view>
#include <vector>

#include "codec/requests/received.h"
#include "tensorwire/grpc/metadata.h"

// How a service looks a model up among those that its user described, and holds a request to it.
namespace tensorwire::detail::rpc {

using Models = std::vector<ModelMetadata>;

/// The last entry with this name and version, or null. An empty version is any.
const ModelMetadata* find_model(const Models& models, std::string_view name,
                                std::string_view version);

/// The entries of one version of a model, one for each signature.
struct ModelVersion {
  std::optional<std::int64_t> number;
  std::vector<const ModelMetadata*> signatures;
};

/// With neither a version nor a label it is the highest, as TensorFlow Serving picks it.
ModelVersion find_version(const Models& models, const ModelSpec& asked);

/// The name that an empty one stands for.
std::string signature_or_default(const std::string& name);

grpc::Status no_such_model(std::string_view name, std::string_view version);
grpc::Status no_such_model(const ModelSpec& asked);

/// Each refuses a request that `models` does not describe, unless that is empty.
grpc::Status check_request(const Models& models, const InferRequest& request,
                           const Received& inputs);
grpc::Status check_request(const Models& models, const PredictRequest& request,
                           const Received& inputs);

}  // namespace tensorwire::detail::rpc
