#pragma once

#include <bit>
#include <cstddef>

#include "simd/kernels.h"
#include "tensorwire/dtype.h"

namespace tensorwire::detail {

/// Bools that a dialect holds as wider integers are decoded as those.
inline bool decodes_to_bools(DType dtype, std::size_t unit_size) {
  return dtype == DType::boolean && unit_size == 1;
}

/// For the varints of a `dtype` tensor, written as units of `unit_size` bytes.
inline simd::DecodeVarints varint_decoder(DType dtype, std::size_t unit_size) {
  const int target = decodes_to_bools(dtype, unit_size)
                         ? static_cast<int>(simd::VarintTarget::boolean)
                         : std::countr_zero(unit_size);
  return simd::active().decode_varints[target];
}

/// For any piece of a payload of this size.
inline simd::Copy payload_copier(std::size_t payload_size) {
  const simd::Kernels& kernels = simd::active();
  return payload_size >= simd::stream_threshold ? kernels.stream_copy : kernels.copy;
}

}  // namespace tensorwire::detail
