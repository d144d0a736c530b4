#pragma once

#include <string>

#include "tensorwire/tensor_view.h"

namespace tensorwire::cli {

/// One line with the min, max and mean of a tensor that has elements, and the count of NaNs, which
/// those leave out. Complex numbers count by their magnitude, and strings by their length.
std::string statistics_text(const TensorView& tensor);

}  // namespace tensorwire::cli
