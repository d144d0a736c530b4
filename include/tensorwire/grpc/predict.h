#pragma once

#include <cstdint>
#include <map>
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

/// How a request belongs to a stream of them. Predict carries it, and does not act on it.
struct PredictStreamedOptions {
  enum class State : std::int32_t { none, split, end_split, cancel };

  State request_state = State::none;
  /// For each input, the dimension along which the parts are joined.
  std::map<std::string, std::int32_t> split_dimensions{};
  bool return_single_response = false;

  bool operator==(const PredictStreamedOptions&) const = default;
};

/// Wishes that only some servers know.
struct PredictRequestOptions {
  enum class DeterministicMode : std::int32_t { unspecified, fixed_decoder_slot };

  std::optional<std::string> client_id{};
  std::optional<DeterministicMode> deterministic_mode{};
  std::optional<bool> return_additional_arrays_from_prefill{};
  std::vector<std::int64_t> return_stoptokens{};
  std::optional<std::int64_t> max_cache_length{};
  std::optional<bool> return_all_stoptokens{};

  bool operator==(const PredictRequestOptions&) const = default;
};

struct PredictRequest {
  ModelSpec model{};
  NamedTensors inputs{};
  /// The outputs wanted; empty for all.
  std::vector<std::string> output_filter{};
  std::optional<PredictStreamedOptions> predict_streamed_options{};
  /// Any bytes, by which a server may keep one caller's requests together.
  std::optional<std::string> client_id{};
  std::optional<PredictRequestOptions> request_options{};
};

struct PredictResponse {
  ModelSpec model{};
  NamedTensors outputs{};
};

}  // namespace tensorwire
