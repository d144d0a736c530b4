#pragma once

#include <cstddef>
#include <string>

#include "tensorwire/statistics.h"

namespace tensorwire::cli {

bool is_floating(DType dtype);

/// The nearest dtype that NumPy has, which holds every value: float32 for bfloat16, int8 for int4.
DType plain_dtype(DType dtype);

/// Each prints a number with no more digits than its dtype has.
std::string number_text(double value, DType dtype);
std::string number_text(const TensorView& tensor, std::size_t index);
std::string bound_text(const Summary::Number& bound, DType dtype);

std::string mean_text(double mean);

}  // namespace tensorwire::cli
