#pragma once

#include <cstddef>
#include <string_view>

#include "codec/elements/coding.h"

// What the reader and the writer of safetensors share.
namespace tensorwire::detail::formats::safetensors {

inline constexpr std::size_t length_size = 8;
inline constexpr std::size_t max_header_size = 100'000'000;
inline constexpr std::string_view metadata_key = "__metadata__";

struct Type {
  std::string_view name;
  DType dtype;

  Coding coding() const {
    const std::uint8_t per_byte = dtype == DType::float4_e2m1fn ? 2 : 1;
    return {.dtype = dtype, .per_unit = per_byte, .bools = BoolRule::nonzero};
  }
};

inline constexpr Type types[] = {
    {"F32", DType::float32},
    {"F16", DType::float16},
    {"BF16", DType::bfloat16},
    {"F64", DType::float64},
    {"I8", DType::int8},
    {"I16", DType::int16},
    {"I32", DType::int32},
    {"I64", DType::int64},
    {"U8", DType::uint8},
    {"U16", DType::uint16},
    {"U32", DType::uint32},
    {"U64", DType::uint64},
    {"BOOL", DType::boolean},
    {"C64", DType::complex64},
    {"F8_E5M2", DType::float8_e5m2},
    {"F8_E5M2FNUZ", DType::float8_e5m2fnuz},
    {"F8_E4M3", DType::float8_e4m3fn},
    {"F8_E4M3FNUZ", DType::float8_e4m3fnuz},
    {"F8_E8M0", DType::float8_e8m0fnu},
    {"F4", DType::float4_e2m1fn},
};

}  // namespace tensorwire::detail::formats::safetensors
