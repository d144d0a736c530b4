#pragma once

#include <grpcpp/support/status.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "core/text.h"
#include "tensorwire/grpc/metadata.h"

// How a service looks a model up among those that its user described.
namespace tensorwire::detail::rpc {

/// A model that lists no versions has them all, and an empty version is any.
inline bool is_model(const ModelMetadata& model, std::string_view name, std::string_view version) {
  return model.name == name && (version.empty() || model.versions.empty() ||
                                std::ranges::find(model.versions, version) != model.versions.end());
}

inline grpc::Status no_such_model(std::string_view name, std::string_view version) {
  std::string message = "the server has no metadata for the model \"" + printable(name) + '"';
  if (!version.empty()) message += " at version " + printable(version);
  return {grpc::StatusCode::NOT_FOUND, message};
}

}  // namespace tensorwire::detail::rpc
