#pragma once

#include <cstdint>

#include "simd/float_formats.h"
#include "simd/kernels.h"

// Fills a Kernels table from the functions of one namespace, in the order of the enums. The
// checksum needs other instructions than the rest, so it is named apart.
#define TENSORWIRE_EACH_SOURCE(kernel)                                                       \
  {kernel<std::uint8_t>,  kernel<std::int8_t>,  kernel<std::uint16_t>, kernel<std::int16_t>, \
   kernel<std::uint32_t>, kernel<std::int32_t>, kernel<std::uint64_t>}

#define TENSORWIRE_MAKE_KERNELS(set_name, set, checksum)                                           \
  Kernels {                                                                                        \
    .name = (set_name),                                                                            \
    .decode_varints = {set::decode_varints<std::uint8_t>, set::decode_varints<std::uint16_t>,      \
                       set::decode_varints<std::uint32_t>, set::decode_varints<std::uint64_t>,     \
                       set::decode_varints<bool>},                                                 \
    .count_varints = set::count_varints,                                                           \
    .varints_size = TENSORWIRE_EACH_SOURCE(set::varints_size),                                     \
    .encode_varints = TENSORWIRE_EACH_SOURCE(set::encode_varints),                                 \
    .convert_floats =                                                                              \
        {{nullptr, set::convert_floats<Float16, Bfloat16>, set::convert_floats<Float16, Float32>,  \
          set::convert_floats<Float16, Float64>},                                                  \
         {set::convert_floats<Bfloat16, Float16>, nullptr, set::convert_floats<Bfloat16, Float32>, \
          set::convert_floats<Bfloat16, Float64>},                                                 \
         {set::convert_floats<Float32, Float16>, set::convert_floats<Float32, Bfloat16>, nullptr,  \
          set::convert_floats<Float32, Float64>},                                                  \
         {set::convert_floats<Float64, Float16>, set::convert_floats<Float64, Bfloat16>,           \
          set::convert_floats<Float64, Float32>, nullptr}},                                        \
    .copy = set::copy, .stream_copy = set::stream_copy, .fill = set::fill,                         \
    .find_bad_bool = set::find_bad_bool,                                                           \
    .transpose = {set::transpose<1>, set::transpose<2>, set::transpose<4>, set::transpose<8>},     \
    .crc32c = (checksum),                                                                          \
  }
