#pragma once

#include "cli/input_file.h"

namespace tensorwire::cli {

/// Reads a tensor as `dtype`, and warns if that makes finite values infinite.
Result<Tensor> read_converted(const Document& document, std::size_t index, DType dtype);

}  // namespace tensorwire::cli
