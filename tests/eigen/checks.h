#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <utility>
#include <vector>

#include "tensorwire/tensorwire.h"

namespace tensorwire::test {

/// A float32 tensor of 0, 1, 2...
inline Tensor counting(Shape shape) {
  Tensor tensor = Tensor::allocate(DType::float32, std::move(shape)).value();
  const auto values = tensor.values<float>().value();
  std::iota(values.begin(), values.end(), 0.0F);
  return tensor;
}

/// The address that an encoder would read `source` from.
template <class S>
const void* address_read(const S& source) {
  return detail::with_view(source,
                           [](const TensorView& view) -> Result<const void*> {
                             return static_cast<const void*>(view.bytes().data());
                           })
      .value();
}

inline void expect_floats(const Tensor& tensor, const Shape& shape,
                          const std::vector<float>& expected) {
  EXPECT_EQ(to_string(tensor.shape()), to_string(shape));
  const auto values = tensor.values<float>().value();
  EXPECT_EQ(std::vector(values.begin(), values.end()), expected);
}

/// Checks `source` as save sees it, as to_tensor copies it, and as encode writes it.
template <class S>
void expect_reads_as(const S& source, const Shape& shape, const std::vector<float>& expected) {
  const auto copy = [](const TensorView& view) { return to_tensor(view); };
  expect_floats(detail::with_view(source, copy).value(), shape, expected);
  expect_floats(to_tensor(source).value(), shape, expected);
  expect_floats(decode(encode(source).value()).value(), shape, expected);
}

}  // namespace tensorwire::test
