#pragma once

#include <cstddef>
#include <optional>

#include "tensorwire/tensor_view.h"

namespace tensorwire::cli {

/// Numbers are close if |a - b| <= absolute + relative * |b|, or if both are NaN.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

struct Mismatch {
  std::size_t count = 0;
  std::size_t first = 0;            // the index of the first element that differs
  std::optional<double> largest{};  // |a - b|; none for strings
};

/// Compares two tensors of one shape: by their bits, or with a tolerance, by their values. They may
/// then be numbers of different dtypes.
Mismatch compare_elements(const TensorView& a, const TensorView& b,
                          std::optional<Tolerance> tolerance);

}  // namespace tensorwire::cli
