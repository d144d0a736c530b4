#pragma once

#include <array>
#include <cstdint>

#include "core/layers.h"
#include "tensorwire/dtype.h"

namespace tensorwire::detail::codec {

/// The float32 bits of every byte, read as a float8 or float4 dtype.
const std::array<std::uint32_t, 256>& minifloat_values(DType dtype);

}  // namespace tensorwire::detail::codec
