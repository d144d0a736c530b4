#pragma once

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "support/assertions.h"
#include "support/corpus.h"
#include "tensorwire/weights.h"

namespace tensorwire::test {

inline Tensor counting(const Shape& shape, float first = 0) {
  Tensor tensor = Tensor::allocate(DType::float32, shape).value();
  const auto values = tensor.values<float>().value();
  std::iota(values.begin(), values.end(), first);
  return tensor;
}

inline std::map<std::string, std::string> identities(const NamedTensors& tensors) {
  std::map<std::string, std::string> all;
  for (const auto& [name, tensor] : tensors) all[name] = identity(tensor);
  return all;
}

/// Such as "float32[2,3] d39e0368", or the error.
template <class T>
std::string summary(const Result<T>& tensor) {
  if (!tensor) return describe(tensor.error());
  return std::string(to_string(tensor->dtype())) + to_string(tensor->shape()) + ' ' +
         checksum(*tensor);
}

class ModelTest : public testing::Test {
 protected:
  static std::filesystem::path sample(const std::string& name) {
    return own_data() / "weights" / name;
  }

  std::filesystem::path saved(const std::string& name, const NamedTensors& tensors) const {
    save_weights(folder_ / name, tensors).value();
    return folder_ / name;
  }

  /// Two layers.
  static NamedTensors small_model() {
    NamedTensors model;
    model.set("dense/kernel", counting({3, 4}));
    model.set("dense/bias", counting({4}, 100));
    model.set("steps", tensor_from(std::vector<std::int64_t>{1, -2, 3}));
    return model;
  }

  ScratchFolder folder_;
};

}  // namespace tensorwire::test
