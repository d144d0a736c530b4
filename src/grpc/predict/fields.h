#pragma once

#include <cstdint>
#include <string_view>

// The field numbers of TensorFlow Serving's messages, as in proto/tensorwire/serving.proto.
namespace tensorwire::detail::rpc {

/// Where a request or a response has its parts.
struct PredictFields {
  std::uint32_t model;
  std::uint32_t tensors;
  std::string_view tensors_name;
};

inline constexpr PredictFields request_fields{.model = 1, .tensors = 2, .tensors_name = "inputs"};
inline constexpr PredictFields response_fields{.model = 2, .tensors = 1, .tensors_name = "outputs"};
inline constexpr std::uint32_t output_filter_field = 3;
inline constexpr std::uint32_t streamed_options_field = 5;
inline constexpr std::uint32_t client_id_field = 6;
inline constexpr std::uint32_t request_options_field = 7;

inline constexpr std::uint32_t model_name_field = 1;
inline constexpr std::uint32_t model_version_field = 2;
inline constexpr std::uint32_t model_signature_field = 3;
inline constexpr std::uint32_t model_label_field = 4;
inline constexpr std::uint32_t version_value_field = 1;

}  // namespace tensorwire::detail::rpc
