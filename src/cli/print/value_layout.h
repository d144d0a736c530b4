#pragma once

#include <string>

#include "tensorwire/tensor.h"

namespace tensorwire::cli {

/// The values in nested brackets, as NumPy prints them: of more than 1000, only the first and last
/// three along each axis.
std::string values_text(const TensorView& tensor);

}  // namespace tensorwire::cli
