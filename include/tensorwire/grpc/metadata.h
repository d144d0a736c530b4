#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tensorwire/types/dtype.h"
#include "tensorwire/types/shape.h"

// What a server says of its models, in either protocol.
namespace tensorwire {

struct TensorMetadata {
  std::string name{};
  /// None if the server names a type that is no DType, as for TensorFlow's ragged tensors.
  std::optional<DType> dtype{};
  /// -1 is any size.
  Shape shape{};
  /// Even the rank is open, and `shape` means nothing. KServe cannot say this, and sends [-1].
  bool any_rank = false;

  bool operator==(const TensorMetadata&) const = default;
};

struct ModelMetadata {
  std::string name{};
  /// TensorFlow Serving's are numbers, and it gives only the one that answered.
  std::vector<std::string> versions{};
  std::vector<TensorMetadata> inputs{};
  std::vector<TensorMetadata> outputs{};
  /// KServe only, such as "onnxruntime_onnx".
  std::string platform{};
  /// Predict only. A service takes an empty one as "serving_default".
  std::string signature_name{};
  /// For a PredictService only: the labels, such as "stable", by which a request may ask for this.
  std::vector<std::string> version_labels{};

  bool operator==(const ModelMetadata&) const = default;
};

/// KServe only.
struct ServerMetadata {
  std::string name{};
  std::string version{};
  std::vector<std::string> extensions{};

  bool operator==(const ServerMetadata&) const = default;
};

}  // namespace tensorwire
