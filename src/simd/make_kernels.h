#pragma once

#include <cstdint>
#include <type_traits>

#include "simd/float_formats.h"
#include "simd/kernels.h"

// Fills a Kernels table from the functions of one namespace, in the order of the enums. The
// checksum needs other instructions than the rest, so it is named apart.
#define TENSORWIRE_EACH_SOURCE(kernel)                                                       \
  {kernel<std::uint8_t>,  kernel<std::int8_t>,  kernel<std::uint16_t>, kernel<std::int16_t>, \
   kernel<std::uint32_t>, kernel<std::int32_t>, kernel<std::uint64_t>}

#define TENSORWIRE_EACH_INTEGER(row, set)                                                        \
  row(set, std::int8_t), row(set, std::int16_t), row(set, std::int32_t), row(set, std::int64_t), \
      row(set, std::uint8_t), row(set, std::uint16_t), row(set, std::uint32_t),                  \
      row(set, std::uint64_t)

#define TENSORWIRE_TO_EACH_FLOAT(set, From)                                                      \
  {set::to_floats<From, Float16>, set::to_floats<From, Bfloat16>, set::to_floats<From, Float32>, \
   set::to_floats<From, Float64>}

// The sign matters only to a wider type, so the other kernels serve both signs.
#define TENSORWIRE_TO_SIZE(set, From, To) \
  set::resize_integers<                   \
      std::conditional_t<(sizeof(From) < sizeof(To)), From, std::make_unsigned_t<From>>, To>

#define TENSORWIRE_TO_EACH_SIZE(set, From)                                                    \
  {TENSORWIRE_TO_SIZE(set, From, std::uint8_t), TENSORWIRE_TO_SIZE(set, From, std::uint16_t), \
   TENSORWIRE_TO_SIZE(set, From, std::uint32_t), TENSORWIRE_TO_SIZE(set, From, std::uint64_t)}

#define TENSORWIRE_MAKE_KERNELS(set_name, set, checksum)                                          \
  Kernels {                                                                                       \
    .name = (set_name),                                                                           \
    .decode_varints = {set::decode_varints<std::uint8_t>, set::decode_varints<std::uint16_t>,     \
                       set::decode_varints<std::uint32_t>, set::decode_varints<std::uint64_t>,    \
                       set::decode_varints<bool>},                                                \
    .decode_fitting_varints = {set::decode_varints<std::uint8_t, true>,                           \
                               set::decode_varints<std::uint16_t, true>},                         \
    .count_varints = set::count_varints, .find_wide_varint = set::find_wide_varint,               \
    .varints_size = TENSORWIRE_EACH_SOURCE(set::varints_size),                                    \
    .encode_varints = TENSORWIRE_EACH_SOURCE(set::encode_varints),                                \
    .to_floats = {{nullptr, set::to_floats<Float16, Bfloat16>, set::to_floats<Float16, Float32>,  \
                   set::to_floats<Float16, Float64>},                                             \
                  {set::to_floats<Bfloat16, Float16>, nullptr, set::to_floats<Bfloat16, Float32>, \
                   set::to_floats<Bfloat16, Float64>},                                            \
                  {set::to_floats<Float32, Float16>, set::to_floats<Float32, Bfloat16>, nullptr,  \
                   set::to_floats<Float32, Float64>},                                             \
                  {set::to_floats<Float64, Float16>, set::to_floats<Float64, Bfloat16>,           \
                   set::to_floats<Float64, Float32>, nullptr},                                    \
                  TENSORWIRE_EACH_INTEGER(TENSORWIRE_TO_EACH_FLOAT, set)},                        \
    .resize_integers = {TENSORWIRE_EACH_INTEGER(TENSORWIRE_TO_EACH_SIZE, set)},                   \
    .widen_float8 = set::widen_float8, .largest_top = set::largest_top,                           \
    .round_floats = set::round_floats,                                                            \
    .measure_spread = {set::measure_spread<float>, set::measure_spread<double>},                  \
    .find_distant = {set::find_distant<float>, set::find_distant<double>}, .copy = set::copy,     \
    .stream_copy = set::stream_copy, .fill = set::fill, .find_bad_bool = set::find_bad_bool,      \
    .transpose = {set::transpose<1>, set::transpose<2>, set::transpose<4>, set::transpose<8>},    \
    .crc32c = (checksum),                                                                         \
  }
