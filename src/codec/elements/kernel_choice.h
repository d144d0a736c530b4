#pragma once

#include <bit>
#include <cstddef>

#include "core/dtype_traits.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {

/// The simd::NumberFormat of an integer dtype, or of one of the four floating ones.
inline std::size_t number_format(DType dtype) {
  using enum simd::NumberFormat;
  const DTypeTraits& type = traits(dtype);
  const auto size_index = static_cast<std::size_t>(std::countr_zero(type.size));
  if (!type.is_integer()) return dtype == DType::float16 ? 0 : size_index;
  return static_cast<std::size_t>(type.family == Family::signed_integer ? int8 : uint8) +
         size_index;
}

/// Bools that a dialect holds as wider integers are decoded as those.
inline bool decodes_to_bools(DType dtype, std::size_t unit_size) {
  return dtype == DType::boolean && unit_size == 1;
}

/// For the varints of a `dtype` tensor, written as units of `unit_size` bytes. If `fitting`, those
/// are 1 or 2, and the kernel stops at a value that does not fit.
inline simd::DecodeVarints varint_decoder(DType dtype, std::size_t unit_size,
                                          bool fitting = false) {
  if (fitting) return simd::active().decode_fitting_varints[unit_size - 1];
  const int target = decodes_to_bools(dtype, unit_size)
                         ? static_cast<int>(simd::VarintTarget::boolean)
                         : std::countr_zero(unit_size);
  return simd::active().decode_varints[target];
}

/// The index of the kernels that write a `dtype` tensor, with `per_unit` elements in each varint.
inline std::size_t varint_source(DType dtype, std::size_t per_unit) {
  using enum simd::VarintSource;
  static constexpr simd::VarintSource sources[][2] = {
      {uint8, int8}, {uint16, int16}, {uint32, int32}, {bits64, bits64}};
  const bool is_signed = traits(dtype).family == Family::signed_integer && per_unit == 1;
  return static_cast<std::size_t>(sources[std::countr_zero(traits(dtype).size)][is_signed ? 1 : 0]);
}

}  // namespace tensorwire::detail::codec
