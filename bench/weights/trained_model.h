#pragma once

#include <random>
#include <string>

#include "tensorwire/tensorwire.h"

namespace tensorwire::bench {

/// Values like those of trained weights. For a dtype of one byte, any finite bit patterns.
inline NamedTensors trained_model(std::size_t count, const Shape& shape, DType dtype,
                                  float mean = 0) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(mean, 0.05F);
  Tensor values =
      Tensor::allocate(element_size(dtype) == 1 ? dtype : DType::float32, shape).value();
  if (element_size(dtype) == 1) {
    for (std::byte& byte : values.bytes()) byte = static_cast<std::byte>(random() & 0xbf);
  } else {
    for (float& value : values.values<float>().value()) value = normal(random);
  }
  const SharedTensor tensor = convert(values, dtype).value();
  NamedTensors model;
  for (std::size_t i = 0; i < count; ++i)
    model.set("model.layers." + std::to_string(i) + ".weight", tensor);
  return model;
}

}  // namespace tensorwire::bench
