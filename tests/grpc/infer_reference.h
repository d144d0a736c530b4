#pragma once

// KServe's rules, written plainly over generated messages, to judge the library by.

#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/outcome.h"
#include "support/wire.h"
#include "tensorwire/inference.pb.h"

namespace tensorwire::test {

inline const std::map<std::string, DType>& kserve_datatypes() {
  using enum DType;
  static const std::map<std::string, DType> all{
      {"BOOL", boolean},  {"INT8", int8},    {"INT16", int16},   {"INT32", int32},
      {"INT64", int64},   {"UINT8", uint8},  {"UINT16", uint16}, {"UINT32", uint32},
      {"UINT64", uint64}, {"FP16", float16}, {"BF16", bfloat16}, {"FP32", float32},
      {"FP64", float64},  {"BYTES", string}};
  return all;
}

/// Elements as element_bytes gives them, and how many.
using Elements = std::optional<std::pair<std::string, std::size_t>>;

inline Elements raw_elements(DType dtype, std::string_view entry) {
  std::string bytes;
  if (dtype != DType::string) {
    if (entry.size() % element_size(dtype) != 0) return {};
    for (const char byte : entry) bytes += dtype == DType::boolean ? char{byte != 0} : byte;
    return {{bytes, entry.size() / element_size(dtype)}};
  }
  std::size_t count = 0;
  for (std::uint32_t size = 0; !entry.empty();
       entry.remove_prefix(4 + std::size_t{size}), ++count) {
    if (entry.size() < 4) return {};
    std::memcpy(&size, entry.data(), 4);
    if (size > entry.size() - 4) return {};
    bytes.append(raw<std::uint64_t>({size})).append(entry.substr(4, size));
  }
  return {{bytes, count}};
}

inline std::size_t value_count(const proto::inference::InferTensorContents& all) {
  const int count = all.bool_contents_size() + all.int_contents_size() + all.int64_contents_size() +
                    all.uint_contents_size() + all.uint64_contents_size() +
                    all.fp32_contents_size() + all.fp64_contents_size() + all.bytes_contents_size();
  return static_cast<std::size_t>(count);
}

template <class T, class Values>
Elements narrowed(const Values& values) {
  std::string bytes;
  for (const auto value : values) {
    const auto narrow = static_cast<T>(value);
    if (sizeof(T) < sizeof value && static_cast<decltype(value)>(narrow) != value) return {};
    bytes.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  }
  return {{bytes, static_cast<std::size_t>(values.size())}};
}

inline Elements typed_elements(DType dtype, const proto::inference::InferTensorContents& all) {
  switch (dtype) {
    case DType::boolean: return narrowed<bool>(all.bool_contents());
    case DType::int8: return narrowed<std::int8_t>(all.int_contents());
    case DType::int16: return narrowed<std::int16_t>(all.int_contents());
    case DType::int32: return narrowed<std::int32_t>(all.int_contents());
    case DType::int64: return narrowed<std::int64_t>(all.int64_contents());
    case DType::uint8: return narrowed<std::uint8_t>(all.uint_contents());
    case DType::uint16: return narrowed<std::uint16_t>(all.uint_contents());
    case DType::uint32: return narrowed<std::uint32_t>(all.uint_contents());
    case DType::uint64: return narrowed<std::uint64_t>(all.uint64_contents());
    case DType::float32: return narrowed<float>(all.fp32_contents());
    case DType::float64: return narrowed<double>(all.fp64_contents());
    case DType::string: break;
    default: return {{"", 0}};
  }
  std::string bytes;
  for (const auto& text : all.bytes_contents()) bytes += raw<std::uint64_t>({text.size()}) + text;
  return {{bytes, static_cast<std::size_t>(all.bytes_contents_size())}};
}

/// The identity of each tensor by name, or nothing if a service or a client must refuse them.
using Identities = std::optional<std::map<std::string, std::string>>;

template <class Tensors, class Entries>
Identities reference_tensors(const Tensors& tensors, const Entries& entries) {
  if (!entries.empty() && entries.size() != tensors.size()) return {};
  std::map<std::string, std::string> found;
  for (int i = 0; i < tensors.size(); ++i) {
    const auto& tensor = tensors[i];
    const auto type = kserve_datatypes().find(tensor.datatype());
    if (type == kserve_datatypes().end()) return {};
    const Shape shape(std::vector(tensor.shape().begin(), tensor.shape().end()));
    const Elements elements = entries.empty() ? typed_elements(type->second, tensor.contents())
                                              : raw_elements(type->second, entries[i]);
    if (!elements || elements->second != shape.element_count() || shape.rank() > 254 ||
        value_count(tensor.contents()) != (entries.empty() ? elements->second : 0) ||
        tensor.parameters().count("shared_memory_region") != 0 || found.contains(tensor.name())) {
      return {};
    }
    found[tensor.name()] =
        std::string(to_string(type->second)) + to_string(shape) + elements->first;
  }
  return found;
}

inline Identities reference_tensors(const proto::inference::ModelInferRequest& request) {
  return reference_tensors(request.inputs(), request.raw_input_contents());
}

inline Identities reference_tensors(const proto::inference::ModelInferResponse& response) {
  return reference_tensors(response.outputs(), response.raw_output_contents());
}

inline Identities identities_of(const NamedTensors& tensors) {
  std::map<std::string, std::string> found;
  for (const auto& [name, tensor] : tensors) found[name] = identity(tensor);
  return found;
}

}  // namespace tensorwire::test
