#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>

#include "tensorwire/tensor.h"

// Elements of any numeric dtype, through the few types that hold them all exactly.
namespace tensorwire::cli {

bool is_floating(DType dtype);

/// The nearest dtype that NumPy has, which holds every value: float32 for bfloat16, int8 for int4.
DType plain_dtype(DType dtype);

/// Some of a tensor's elements as int64, uint64 (bools too), float64 or complex128.
Tensor widen(const TensorView& tensor, std::size_t first, std::size_t count);

/// Calls `use` with the span of a tensor that widen gave.
template <class Use>
auto visit_wide(const Tensor& wide, Use use) {
  switch (wide.dtype()) {
    case DType::int64: return use(wide.values<std::int64_t>().value());
    case DType::uint64: return use(wide.values<std::uint64_t>().value());
    case DType::float64: return use(wide.values<double>().value());
    default: return use(wide.values<std::complex<double>>().value());
  }
}

/// A value that was widened from `dtype`, with no more digits than that has.
std::string number_text(std::int64_t value, DType dtype);
std::string number_text(std::uint64_t value, DType dtype);
std::string number_text(double value, DType dtype);
std::string number_text(std::complex<double> value, DType dtype);

}  // namespace tensorwire::cli
