#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "codec/tensor_proto/dialect.h"

// What the KServe v2 protocol calls things, as in proto/tensorwire/inference.proto.
namespace tensorwire::detail::codec {

/// Where a request or a response has its tensors.
struct InferFields {
  std::string_view tensors_name;
  std::uint32_t raw;
  const char* raw_name;
  /// An input in shared memory has no raw entry, but an output keeps an empty one.
  bool shared_has_entry;
};

inline constexpr InferFields infer_request_fields{"inputs", 7, "raw_input_contents", false};
inline constexpr InferFields infer_response_fields{"outputs", 6, "raw_output_contents", true};

// Of a request or a response.
inline constexpr std::uint32_t infer_model_field = 1;
inline constexpr std::uint32_t infer_version_field = 2;
inline constexpr std::uint32_t infer_id_field = 3;
inline constexpr std::uint32_t infer_message_parameters_field = 4;
inline constexpr std::uint32_t infer_tensors_field = 5;
inline constexpr std::uint32_t requested_outputs_field = 6;

// Of a requested output.
inline constexpr std::uint32_t requested_name_field = 1;
inline constexpr std::uint32_t requested_parameters_field = 2;

/// The kinds of a parameter, in the order of InferParameter.
enum ParameterField : std::uint32_t {
  bool_param = 1,
  int64_param,
  string_param,
  double_param,
  uint64_param,
};

// Of a tensor. Its metadata has the first three.
inline constexpr std::uint32_t infer_name_field = 1;
inline constexpr std::uint32_t infer_datatype_field = 2;
inline constexpr std::uint32_t infer_shape_field = 3;
inline constexpr std::uint32_t infer_parameters_field = 4;
inline constexpr std::uint32_t infer_contents_field = 5;

inline constexpr std::uint32_t last_contents_field = 8;
inline constexpr std::string_view shared_memory_parameter = "shared_memory_region";

std::optional<DType> infer_dtype_named(std::string_view datatype);

/// Such as "FP32"; empty if the protocol has no such type.
std::string_view infer_datatype_of(DType dtype);

/// InferTensorContents as a dialect, whose raw field stands for a raw entry. A dtype that can only
/// be raw has the typed field 0.
const DialectRules& infer_contents_rules();

}  // namespace tensorwire::detail::codec
