#pragma once

#include <cstddef>
#include <string>

#include "core/layers.h"
#include "tensorwire/types/dtype.h"

// What a Cast runs over `count` elements of `from` at `in`, and their results of `to` at `out`.
// Those that return a bool say whether `to` held every value, but for ordinary rounding.
namespace tensorwire::detail::codec {

/// From integers, or from another of the four floating dtypes.
bool convert_floats(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out);
bool convert_minifloats(DType from, const std::byte* in, std::size_t count, DType to,
                        std::byte* out);
bool resize_integers(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out);
void bools_to_numbers(const std::byte* in, std::size_t count, std::byte* out, DType to);

/// From floats, to nearest even. If `clamps`, every value but a NaN is held.
bool round_to_integers(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out,
                       bool clamps);

/// These mend results. They give the nearest integer that fits, the largest finite value where a
/// number became infinite, and the smallest non-zero value where one became zero.
void clamp_integers(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out);
void clamp_infinities(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out);
void lift_vanished(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out);

bool holds_every_integer(DType from, DType to);

/// The index of the first float that is not zero, or `count`. Of the small floats it takes only
/// float8_e8m0fnu, which has no zero.
std::size_t find_nonzero(DType dtype, const std::byte* floats, std::size_t count);

/// The shortest digits that name the element.
std::string text_of_number(DType dtype, const std::byte* element);

}  // namespace tensorwire::detail::codec
