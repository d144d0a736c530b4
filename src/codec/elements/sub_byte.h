#pragma once

#include <cstddef>

#include "core/status.h"
#include "tensorwire/types/input.h"

// Bools, and 4-bit and 2-bit elements. In memory each takes a byte, sign-extended if it is signed.
namespace tensorwire::detail::codec {

/// Widens `count` elements that lie `per_byte` to a byte, the first in the low bits.
void unpack_elements(DType dtype, std::size_t per_byte, const std::byte* in, std::size_t count,
                     std::byte* out);

/// The inverse, for a dtype's densest packing. The last byte is padded with zeros.
void pack_elements(DType dtype, const std::byte* in, std::size_t count, std::byte* out);

/// The index of the first byte that is no element of `dtype` as memory holds them, or `count`.
std::size_t find_bad_element(DType dtype, const std::byte* in, std::size_t count);

/// Refuses a tensor that has such a byte, before it is written anywhere.
Status check_sub_byte_elements(DType dtype, Bytes elements, std::size_t first_index = 0);

/// Writes 1 for each integer of `width` bytes (1 or 4) that is not zero, and 0 for the others.
void integers_to_bools(std::size_t width, const std::byte* in, std::size_t count, std::byte* out);

}  // namespace tensorwire::detail::codec
