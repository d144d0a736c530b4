#pragma once

#define TENSORWIRE_ISA sse42
#define TENSORWIRE_XSIMD_ARCH xsimd::sse4_2

#include <type_traits>

#include "simd/generic/batch.h"
#include "simd/x86/lane.h"

// avx2/primitives.h says what each of these means.
namespace tensorwire::simd::sse42 {

TENSORWIRE_INLINE std::size_t leading_zeros(std::uint64_t bits) {
  return static_cast<std::size_t>(__builtin_clzll(bits | 1)) + static_cast<std::size_t>(bits == 0);
}

TENSORWIRE_INLINE std::size_t trailing_zeros_or_64(std::uint64_t bits) {
  return bits == 0 ? 64 : trailing_zeros(bits);
}

template <class B>
TENSORWIRE_INLINE Lane lane_of(B batch, std::size_t /*index*/) {
  return batch;
}

TENSORWIRE_INLINE U8 repeat_lane(U8 batch, std::size_t /*index*/) { return batch; }

TENSORWIRE_INLINE U8 load_every_lane(const std::byte* in) { return load_lane(in); }

TENSORWIRE_INLINE U8 load_lanes(const std::byte* first, const std::byte* /*second*/) {
  return load_lane(first);
}

template <class To, class From>
TENSORWIRE_INLINE Batch<To> load_widened(const std::byte* in) {
  long long bits = 0;
  __builtin_memcpy(&bits, in, Batch<To>::size * sizeof(From));
  const Lane narrow = _mm_cvtsi64_si128(bits);
  if constexpr (sizeof(To) == 2) {
    return std::is_signed_v<From> ? _mm_cvtepi8_epi16(narrow) : _mm_cvtepu8_epi16(narrow);
  } else if constexpr (sizeof(To) == 4 && sizeof(From) == 1) {
    return std::is_signed_v<From> ? _mm_cvtepi8_epi32(narrow) : _mm_cvtepu8_epi32(narrow);
  } else if constexpr (sizeof(To) == 4) {
    return std::is_signed_v<From> ? _mm_cvtepi16_epi32(narrow) : _mm_cvtepu16_epi32(narrow);
  } else if constexpr (sizeof(From) == 1) {
    return std::is_signed_v<From> ? _mm_cvtepi8_epi64(narrow) : _mm_cvtepu8_epi64(narrow);
  } else if constexpr (sizeof(From) == 2) {
    return std::is_signed_v<From> ? _mm_cvtepi16_epi64(narrow) : _mm_cvtepu16_epi64(narrow);
  } else {
    return std::is_signed_v<From> ? _mm_cvtepi32_epi64(narrow) : _mm_cvtepu32_epi64(narrow);
  }
}

TENSORWIRE_INLINE U8 narrow(U16 a, U16 b) { return _mm_packus_epi16(a, b); }
TENSORWIRE_INLINE U16 narrow(U32 a, U32 b) { return _mm_packus_epi32(a, b); }
TENSORWIRE_INLINE U32 narrow(U64 a, U64 b) {
  return _mm_castps_si128(_mm_shuffle_ps(as<__m128>(a), as<__m128>(b), 0x88));
}

TENSORWIRE_INLINE U8 pack_saturated(I16 a, I16 b) { return _mm_packus_epi16(a, b); }

TENSORWIRE_INLINE U8 shuffle(U8 bytes, U8 indices) { return _mm_shuffle_epi8(bytes, indices); }

TENSORWIRE_INLINE U8 look_up_nibbles(U8 bytes, U8 indices) { return shuffle(bytes, indices); }

TENSORWIRE_INLINE U8 interleave_low(U8 a, U8 b) { return _mm_unpacklo_epi8(a, b); }
TENSORWIRE_INLINE U8 interleave_high(U8 a, U8 b) { return _mm_unpackhi_epi8(a, b); }
TENSORWIRE_INLINE U16 interleave_low(U16 a, U16 b) { return _mm_unpacklo_epi16(a, b); }
TENSORWIRE_INLINE U16 interleave_high(U16 a, U16 b) { return _mm_unpackhi_epi16(a, b); }
TENSORWIRE_INLINE U32 interleave_low(U32 a, U32 b) { return _mm_unpacklo_epi32(a, b); }
TENSORWIRE_INLINE U32 interleave_high(U32 a, U32 b) { return _mm_unpackhi_epi32(a, b); }
TENSORWIRE_INLINE U64 interleave_low(U64 a, U64 b) { return _mm_unpacklo_epi64(a, b); }
TENSORWIRE_INLINE U64 interleave_high(U64 a, U64 b) { return _mm_unpackhi_epi64(a, b); }

TENSORWIRE_INLINE U8 for_interleaving(U8 bytes) { return bytes; }

TENSORWIRE_INLINE U16 multiply(U16 a, U16 b) { return _mm_mullo_epi16(a, b); }

TENSORWIRE_INLINE U32 merge_halves(U32 low, U32 high) { return _mm_blend_epi16(low, high, 0xaa); }
TENSORWIRE_INLINE U64 merge_halves(U64 low, U64 high) { return _mm_blend_epi16(low, high, 0xcc); }

TENSORWIRE_INLINE U32 join_groups(U8 groups) {
  return _mm_madd_epi16(_mm_maddubs_epi16(U16(0x8001), groups), U32(0x40000001));
}

TENSORWIRE_INLINE U64 join_halves(U32 halves) {
  return merge_halves(as<U64>(halves << 4), as<U64>(halves)) >> 4;
}

TENSORWIRE_INLINE std::uint64_t top_bits(U8 bytes) { return lane_top_bits(bytes); }

TENSORWIRE_INLINE std::uint64_t word_flags(U16 mask) {
  return lane_top_bits(_mm_packs_epi16(mask, _mm_setzero_si128()));
}

template <class B>
TENSORWIRE_INLINE bool no_common_bits(B a, B b) {
  return _mm_testz_si128(a, b) != 0;
}

TENSORWIRE_INLINE U64 sum_bytes(U8 bytes) { return _mm_sad_epu8(bytes, _mm_setzero_si128()); }

TENSORWIRE_INLINE void stream_batch(std::byte* out, U8 batch) {
  _mm_stream_si128(reinterpret_cast<Lane*>(out), batch);
}

// There is no float16 instruction before F16C. A normal number only needs its fields moved and its
// exponent raised by 127 - 15; a subnormal is its fraction, as an integer, times 2^-24.
TENSORWIRE_INLINE F32 load_float16(const std::byte* in) {
  const I32 half = as<I32>(load_widened<std::uint32_t, std::uint16_t>(in));
  const I32 magnitude = half & I32(0x7fff);
  const I32 normal = (magnitude << 13) + I32((127 - 15) << 23);
  const I32 subnormal = as<I32>(F32(_mm_cvtepi32_ps(magnitude)) * F32(0x1p-24F));
  const I32 infinite = as<I32>(magnitude > I32(0x7bff)) & I32(0x7f800000);
  const I32 quiet = as<I32>(magnitude > I32(0x7c00)) & I32(0x00400000);
  const I32 finite = xsimd::select(magnitude > I32(0x3ff), normal, subnormal);
  return as<F32>(finite | infinite | quiet | ((half ^ magnitude) << 16));
}

// Floats from 0.5 to 1 are 2^-24 apart, as float16 subnormals are, so adding 0.5 rounds one.
TENSORWIRE_INLINE void store_float16(std::byte* out, F32 floats) {
  const I32 magnitude = as<I32>(floats) & I32(0x7fffffff);
  const I32 kept = magnitude >> 13;
  const I32 rounded = (magnitude - I32(((127 - 15) << 23) - 0xfff) + (kept & I32(1))) >> 13;
  const I32 subnormal = as<I32>(as<F32>(magnitude) + F32(0.5F)) - as<I32>(F32(0.5F));
  const I32 number = xsimd::select(magnitude < as<I32>(F32(0x1p-14F)), subnormal,
                                   xsimd::min(rounded, I32(0x7c00)));
  const I32 payload = as<I32>(magnitude > I32(0x7f800000)) & ((kept & I32(0x3ff)) | I32(0x200));
  const U32 half = as<U32>(number | payload) | ((as<U32>(floats) >> 16) & U32(0x8000));
  store_half_lane(out, narrow(half, half));
}

TENSORWIRE_INLINE F32 nearest_whole(F32 floats) {
  return _mm_round_ps(floats, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TENSORWIRE_INLINE F32 to_float32(F64 first, F64 second) {
  return _mm_movelh_ps(_mm_cvtpd_ps(first), _mm_cvtpd_ps(second));
}

TENSORWIRE_INLINE F64 load_float32_as_float64(const std::byte* in) {
  return _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadu_si64(in)));
}

TENSORWIRE_INLINE void store_float64(std::byte* out, F32 floats) {
  store_batch(out, F64(_mm_cvtps_pd(floats)));
  store_batch(out + batch_size, F64(_mm_cvtps_pd(_mm_movehl_ps(floats, floats))));
}

}  // namespace tensorwire::simd::sse42
