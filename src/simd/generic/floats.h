#pragma once

#include <type_traits>

#include "simd/float_formats.h"
#include "simd/generic/isa.h"
#include "simd/scalar/floats.h"

static_assert(!__FINITE_MATH_ONLY__, "with -ffast-math, a NaN could be rounded to a number");

// Every conversion passes through float32, which holds both 16-bit formats exactly.
namespace tensorwire::simd::TENSORWIRE_ISA {

TENSORWIRE_INLINE U32 nan_mask(F32 floats) { return as<U32>(xsimd::isnan(floats)); }

// Rounding float64 to float32 and then to 16 bits would round twice: 1 + 2^-11 + 2^-40 would become
// the tie 1 + 2^-11 and then 1, though it is nearer to 1 + 2^-10. So cut to 12 fraction bits, and
// set the last if anything was cut. That is exact in float32, and on the same side of every tie.
TENSORWIRE_INLINE F64 round_to_odd(F64 doubles) {
  const U64 cut((std::uint64_t{1} << 40) - 1);
  const U64 bits = as<U64>(doubles);
  return as<F64>((bits | ((bits & cut) + cut)) & ~cut);
}

template <class From, class To>
TENSORWIRE_INLINE F32 load_floats(const std::byte* in) {
  if constexpr (std::is_same_v<From, Float16>) {
    return load_float16(in);
  } else if constexpr (std::is_same_v<From, Bfloat16>) {
    const U32 bits = load_widened<std::uint32_t, std::uint16_t>(in) << 16;
    return as<F32>(bits | (nan_mask(as<F32>(bits)) & U32(Float32::quiet)));
  } else if constexpr (std::is_same_v<From, Float32>) {
    return load_batch<F32>(in);
  } else if constexpr (std::is_same_v<To, Float32>) {
    return to_float32(load_batch<F64>(in), load_batch<F64>(in + batch_size));
  } else {
    return to_float32(round_to_odd(load_batch<F64>(in)),
                      round_to_odd(load_batch<F64>(in + batch_size)));
  }
}

// Adding just under a half, plus the last kept bit, carries exactly when nearest-even rounds up.
TENSORWIRE_INLINE U32 to_bfloat16(F32 floats) {
  const U32 bits = as<U32>(floats);
  const U32 nan = nan_mask(floats);
  const U32 rounding = U32(0x7fff) + ((bits >> 16) & U32(1));
  return ((bits + (rounding & ~nan)) | (nan & U32(Float32::quiet))) >> 16;
}

inline constexpr std::size_t floats_per_step = 2 * F32::size;

template <class From, class To>
TENSORWIRE_INLINE void convert_step(const std::byte* in, std::size_t index, std::byte* out) {
  constexpr std::size_t from_size = sizeof(typename From::Bits);
  constexpr std::size_t to_size = sizeof(typename To::Bits);
  const F32 first = load_floats<From, To>(in + index * from_size);
  const F32 second = load_floats<From, To>(in + (index + F32::size) * from_size);
  std::byte* first_out = out + index * to_size;
  std::byte* second_out = first_out + F32::size * to_size;
  if constexpr (std::is_same_v<To, Float16>) {
    store_float16(first_out, first);
    store_float16(second_out, second);
  } else if constexpr (std::is_same_v<To, Bfloat16>) {
    store_batch(first_out, narrow(to_bfloat16(first), to_bfloat16(second)));
  } else if constexpr (std::is_same_v<To, Float32>) {
    store_batch(first_out, first);
    store_batch(second_out, second);
  } else {
    store_float64(first_out, first);
    store_float64(second_out, second);
  }
}

template <class From, class To>
void convert_floats(const std::byte* in, std::size_t count, std::byte* out) {
  if (count < floats_per_step) {
    scalar::convert_floats<From, To>(in, count, out);
    return;
  }
  const DefaultFloatMode mode;
  // The last step overlaps the one before it.
  const std::size_t last = count - floats_per_step;
  for (std::size_t i = 0; i < last; i += floats_per_step) convert_step<From, To>(in, i, out);
  convert_step<From, To>(in, last, out);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
