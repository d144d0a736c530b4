#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tensorwire/detail/export.h"

namespace tensorwire {

/// An element type. The numbers are tensorwire's own, not those of any wire format.
enum class DType : std::uint8_t {
  float32,
  float64,
  float16,
  bfloat16,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
  string,
  complex64,
  complex128,
  // Read as the integer of the same size and sign.
  qint8,
  quint8,
  qint16,
  quint16,
  qint32,
  // Read as std::uint8_t bit patterns, one to a byte.
  float8_e5m2,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e4m3b11fnuz,
  float8_e5m2fnuz,
  float8_e8m0fnu,
  float4_e2m1fn,
  // Read as std::int8_t or std::uint8_t, one to a byte.
  int4,
  uint4,
  int2,
  uint2,
  // No plain data: TensorInfo can name these, but no Tensor has them.
  variant,
  resource,
  map,
};

/// The enumerator's name, except that DType::boolean is "bool".
TENSORWIRE_API std::string_view to_string(DType dtype) noexcept;

/// The inverse of to_string.
TENSORWIRE_API std::optional<DType> parse_dtype(std::string_view name) noexcept;

/// The bytes that one element takes in memory; 0 for string, variant, resource and map.
TENSORWIRE_API std::size_t element_size(DType dtype) noexcept;

/// The dtype whose C++ type reads this one's elements: int8 for qint8, float32 for float32.
TENSORWIRE_API DType storage_dtype(DType dtype) noexcept;

}  // namespace tensorwire
