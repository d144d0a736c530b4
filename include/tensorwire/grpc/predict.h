#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tensorwire/tensorwire.h"

// The messages of TensorFlow Serving's Predict call, as plain structs.
namespace tensorwire {

struct ModelSpec {
  std::string name{};
  /// At most one of these two. With neither, the server picks the version.
  std::optional<std::int64_t> version{};
  std::string version_label{};
  /// Empty for the default signature.
  std::string signature_name{};

  bool operator==(const ModelSpec&) const = default;
};

struct PredictRequest {
  ModelSpec model{};
  NamedTensors inputs{};
  /// The outputs wanted; empty for all.
  std::vector<std::string> output_filter{};
};

struct PredictResponse {
  ModelSpec model{};
  NamedTensors outputs{};
};

}  // namespace tensorwire
