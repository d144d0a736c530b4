#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

#include "tensorwire/types/dtype.h"

namespace tensorwire::detail::core {

enum class Family : std::uint8_t {
  floating,
  minifloat,
  signed_integer,
  unsigned_integer,
  boolean,
  complex,
  string,
  opaque,
};

struct DTypeTraits {
  std::string_view name;
  DType storage;
  Family family;
  std::uint8_t size;  // bytes in memory
  std::uint8_t bits;  // of those, the bits that carry the value

  constexpr bool is_integer() const {
    return family == Family::signed_integer || family == Family::unsigned_integer;
  }
  constexpr bool is_floating() const {
    return family == Family::floating || family == Family::minifloat;
  }
  /// Whether some byte values are no element: bools, and 4-bit and 2-bit types.
  constexpr bool is_sub_byte() const { return size == 1 && bits < 8; }
  constexpr std::size_t alignment() const { return family == Family::complex ? size / 2U : size; }
};

// In the order of DType.
inline constexpr DTypeTraits dtype_table[] = {
    {"float32", DType::float32, Family::floating, 4, 32},
    {"float64", DType::float64, Family::floating, 8, 64},
    {"float16", DType::float16, Family::floating, 2, 16},
    {"bfloat16", DType::bfloat16, Family::floating, 2, 16},
    {"int8", DType::int8, Family::signed_integer, 1, 8},
    {"int16", DType::int16, Family::signed_integer, 2, 16},
    {"int32", DType::int32, Family::signed_integer, 4, 32},
    {"int64", DType::int64, Family::signed_integer, 8, 64},
    {"uint8", DType::uint8, Family::unsigned_integer, 1, 8},
    {"uint16", DType::uint16, Family::unsigned_integer, 2, 16},
    {"uint32", DType::uint32, Family::unsigned_integer, 4, 32},
    {"uint64", DType::uint64, Family::unsigned_integer, 8, 64},
    {"bool", DType::boolean, Family::boolean, 1, 1},
    {"string", DType::string, Family::string, 0, 0},
    {"complex64", DType::complex64, Family::complex, 8, 64},
    {"complex128", DType::complex128, Family::complex, 16, 128},
    {"qint8", DType::int8, Family::signed_integer, 1, 8},
    {"quint8", DType::uint8, Family::unsigned_integer, 1, 8},
    {"qint16", DType::int16, Family::signed_integer, 2, 16},
    {"quint16", DType::uint16, Family::unsigned_integer, 2, 16},
    {"qint32", DType::int32, Family::signed_integer, 4, 32},
    {"float8_e5m2", DType::uint8, Family::minifloat, 1, 8},
    {"float8_e4m3fn", DType::uint8, Family::minifloat, 1, 8},
    {"float8_e4m3fnuz", DType::uint8, Family::minifloat, 1, 8},
    {"float8_e4m3b11fnuz", DType::uint8, Family::minifloat, 1, 8},
    {"float8_e5m2fnuz", DType::uint8, Family::minifloat, 1, 8},
    {"float8_e8m0fnu", DType::uint8, Family::minifloat, 1, 8},
    {"float4_e2m1fn", DType::uint8, Family::minifloat, 1, 4},
    {"int4", DType::int8, Family::signed_integer, 1, 4},
    {"uint4", DType::uint8, Family::unsigned_integer, 1, 4},
    {"int2", DType::int8, Family::signed_integer, 1, 2},
    {"uint2", DType::uint8, Family::unsigned_integer, 1, 2},
    {"variant", DType::variant, Family::opaque, 0, 0},
    {"resource", DType::resource, Family::opaque, 0, 0},
    {"map", DType::map, Family::opaque, 0, 0},
};

inline constexpr std::size_t dtype_count = std::size(dtype_table);
static_assert(dtype_count == static_cast<std::size_t>(DType::map) + 1);

constexpr const DTypeTraits& traits(DType dtype) {
  return dtype_table[static_cast<std::size_t>(dtype)];
}

}  // namespace tensorwire::detail::core
