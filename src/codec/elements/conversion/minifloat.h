#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/layers.h"
#include "tensorwire/types/dtype.h"

namespace tensorwire::detail::codec {

/// The float32 bits of every byte, read as a float8 or float4 dtype.
const std::array<std::uint32_t, 256>& minifloat_values(DType dtype);

/// Whether widen_minifloats makes `to`. It makes bfloat16 of every dtype, and float16 of some.
bool widens_directly(DType from, DType to);

/// Exact, since `to` holds every value.
void widen_minifloats(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out);

}  // namespace tensorwire::detail::codec
