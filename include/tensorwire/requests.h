#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tensorwire/tensorwire.h"

// The messages of TensorFlow Serving's Predict call and of KServe v2's ModelInfer call, as plain
// structs, and their bytes. They are part of the core, and need neither gRPC nor protobuf.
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

/// Optional PredictRequest fields. TensorFlow Serving ignores those that it does not support.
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

template <class M>
concept ServingMessage = std::same_as<M, PredictRequest> || std::same_as<M, PredictResponse> ||
                         std::same_as<M, InferRequest> || std::same_as<M, InferResponse>;

namespace detail {

// These have no constraint, because compilers disagree on how to spell one in a symbol.
template <class M>
TENSORWIRE_API Result<Parts> write_serving(const M& message, const EncodeOptions& options);
template <class M>
TENSORWIRE_API Result<void> read_serving(const Input& wire, M& message,
                                         const DecodeOptions& options);
TENSORWIRE_API Result<std::string> joined_parts(const Result<Parts>& parts);

}  // namespace detail

/// Serializes a message. Its tensors are raw unless the options say otherwise. A floating
/// `convert_to` converts only floating tensors, and an integer one only integer tensors.
template <ServingMessage M>
Result<std::string> to_bytes(const M& message, const EncodeOptions& options = {}) {
  return detail::joined_parts(detail::write_serving(message, options));
}

/// As to_bytes, but large raw payloads are shared, as by encode_parts, instead of copied.
template <ServingMessage M>
Result<Parts> to_parts(const M& message, const EncodeOptions& options = {}) {
  return detail::write_serving(message, options);
}

/// Replaces `message` with the one in `wire`, of which nothing is kept. The tensors share one block
/// of memory, which the next call reuses unless one of them is still shared. The limits apply to
/// all of them together. After a failure the message is empty.
template <ServingMessage M>
Result<void> from_bytes(Input wire, M& message, const DecodeOptions& options = {}) {
  return detail::read_serving(wire, message, options);
}

}  // namespace tensorwire
