#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "tensorwire/tensorwire.h"

// The messages of KServe v2's ModelInfer call, as plain structs.
namespace tensorwire {

/// Only Triton knows the last two kinds.
using InferParameter = std::variant<bool, std::int64_t, std::string, double, std::uint64_t>;
using InferParameters = std::map<std::string, InferParameter, std::less<>>;
/// By the name of the tensor.
using TensorParameters = std::map<std::string, InferParameters, std::less<>>;

struct InferRequest {
  std::string model{};
  /// Empty lets the server pick.
  std::string version{};
  /// Comes back in the response.
  std::string id{};
  NamedTensors inputs{};
  /// The outputs wanted; empty for all.
  std::vector<std::string> outputs{};
  InferParameters parameters{};
  /// Each name must be in `inputs`.
  TensorParameters input_parameters{};
  /// Each name must be in `outputs`.
  TensorParameters output_parameters{};
};

struct InferResponse {
  std::string model{};
  std::string version{};
  std::string id{};
  NamedTensors outputs{};
  InferParameters parameters{};
  /// Each name must be in `outputs`.
  TensorParameters output_parameters{};
};

}  // namespace tensorwire
