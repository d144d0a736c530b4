#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tensorwire/tensorwire.h"

namespace tensorwire::test {

/// The elements as the manifests' checksums take them: a string is its 8-byte length, then its
/// bytes.
inline std::string element_bytes(const TensorView& tensor) {
  if (tensor.dtype() != DType::string) {
    return {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()};
  }
  std::string bytes;
  for (const std::string_view text : tensor.strings().value()) {
    const std::uint64_t size = text.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof(size)).append(text);
  }
  return bytes;
}

/// Equal for two tensors exactly when their dtypes, shapes and bits are.
inline std::string identity(const TensorView& tensor) {
  return std::string(to_string(tensor.dtype())) + to_string(tensor.shape()) + element_bytes(tensor);
}

template <std::derived_from<detail::OwnedView> Owner>
std::string identity(const Owner& tensor) {
  return identity(tensor.view());
}

inline std::string describe(const Error& error) {
  return std::string(to_string(error.code)) + " at " + std::to_string(error.offset) + ": " +
         error.message;
}

/// Equal for two results exactly when they hold the same tensor or the same error.
template <class T>
std::string outcome(const Result<T>& result) {
  return result ? identity(*result) : describe(result.error());
}

template <class T>
Tensor tensor_from(const std::vector<T>& values) {
  return to_tensor(TensorView::of(values, {values.size()}).value()).value();
}

template <class T>
std::vector<T> elements(const TensorView& tensor) {
  const auto values = tensor.values<T>().value();
  return {values.begin(), values.end()};
}

}  // namespace tensorwire::test
