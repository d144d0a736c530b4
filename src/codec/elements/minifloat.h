#pragma once

#include <array>
#include <cstdint>

#include "tensorwire/dtype.h"

namespace tensorwire::detail {

/// The float32 bits of every byte, read as a float8 or float4 dtype.
const std::array<std::uint32_t, 256>& minifloat_values(DType dtype);

}  // namespace tensorwire::detail
