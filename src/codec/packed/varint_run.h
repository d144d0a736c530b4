#pragma once

#include <cstddef>

#include "codec/wire/reader.h"
#include "simd/kernels.h"

// Runs of varints whose count is not known beforehand, to and from integers or bools in memory.
namespace tensorwire::detail::codec {

/// Decodes until `run` ends or `capacity` elements are written, and returns how many were. Elements
/// between the last one and `capacity` may be overwritten.
Result<std::size_t> decode_varint_run(Reader& run, DType dtype, std::byte* out,
                                      std::size_t capacity);

/// As decode_varint_run, and touches nothing past the last element.
Result<std::size_t> decode_varint_run_exactly(Reader& run, DType dtype, std::byte* out,
                                              std::size_t capacity);

/// The kernels that write elements of `dtype`.
struct VarintEncoder {
  explicit VarintEncoder(DType dtype);

  simd::VarintsSize size;
  simd::EncodeVarints encode;
};

}  // namespace tensorwire::detail::codec
