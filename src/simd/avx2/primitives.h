#pragma once

#define TENSORWIRE_ISA avx2
#define TENSORWIRE_XSIMD_ARCH xsimd::avx2

#include <type_traits>

#include "simd/generic/batch.h"
#include "simd/x86/lane.h"

// What xsimd 8 lacks. The other sets define the same functions, with the meanings given here.
namespace tensorwire::simd::avx2 {

/// 64 for 0.
TENSORWIRE_INLINE std::size_t leading_zeros(std::uint64_t bits) { return _lzcnt_u64(bits); }

/// With the intrinsic, GCC clears the result first, which costs a tenth of a varint's instructions.
TENSORWIRE_INLINE std::size_t trailing_zeros_or_64(std::uint64_t bits) {
  std::size_t zeros = 0;
  asm("tzcnt %1, %0" : "=r"(zeros) : "r"(bits) : "cc");
  return zeros;
}

template <class B>
TENSORWIRE_INLINE Lane lane_of(B batch, std::size_t index) {
  return index == 0 ? _mm256_castsi256_si128(batch) : _mm256_extracti128_si256(batch, 1);
}

/// One lane of a batch, in every lane.
TENSORWIRE_INLINE U8 repeat_lane(U8 batch, std::size_t index) {
  return index == 0 ? _mm256_permute2x128_si256(batch, batch, 0x00)
                    : _mm256_permute2x128_si256(batch, batch, 0x11);
}

/// The same 16 bytes in every lane.
TENSORWIRE_INLINE U8 load_every_lane(const std::byte* in) {
  return _mm256_broadcastsi128_si256(load_lane(in));
}

/// Each lane from its own address. A set with one lane ignores the second.
TENSORWIRE_INLINE U8 load_lanes(const std::byte* first, const std::byte* second) {
  return _mm256_inserti128_si256(_mm256_castsi128_si256(load_lane(first)), load_lane(second), 1);
}

/// Loads one batch of `To` from narrower elements, extended by the signedness of `From`.
template <class To, class From>
TENSORWIRE_INLINE Batch<To> load_widened(const std::byte* in) {
  Lane narrow = _mm_setzero_si128();
  __builtin_memcpy(&narrow, in, Batch<To>::size * sizeof(From));
  if constexpr (sizeof(To) == 2) {
    return std::is_signed_v<From> ? _mm256_cvtepi8_epi16(narrow) : _mm256_cvtepu8_epi16(narrow);
  } else if constexpr (sizeof(To) == 4 && sizeof(From) == 1) {
    return std::is_signed_v<From> ? _mm256_cvtepi8_epi32(narrow) : _mm256_cvtepu8_epi32(narrow);
  } else if constexpr (sizeof(To) == 4) {
    return std::is_signed_v<From> ? _mm256_cvtepi16_epi32(narrow) : _mm256_cvtepu16_epi32(narrow);
  } else if constexpr (sizeof(From) == 1) {
    return std::is_signed_v<From> ? _mm256_cvtepi8_epi64(narrow) : _mm256_cvtepu8_epi64(narrow);
  } else if constexpr (sizeof(From) == 2) {
    return std::is_signed_v<From> ? _mm256_cvtepi16_epi64(narrow) : _mm256_cvtepu16_epi64(narrow);
  } else {
    return std::is_signed_v<From> ? _mm256_cvtepi32_epi64(narrow) : _mm256_cvtepu32_epi64(narrow);
  }
}

/// The elements of `a`, then of `b`, at half the width. From 64 bits it cuts; others must fit.
TENSORWIRE_INLINE U8 narrow(U16 a, U16 b) {
  return _mm256_permute4x64_epi64(_mm256_packus_epi16(a, b), 0xd8);
}
TENSORWIRE_INLINE U16 narrow(U32 a, U32 b) {
  return _mm256_permute4x64_epi64(_mm256_packus_epi32(a, b), 0xd8);
}
TENSORWIRE_INLINE U32 narrow(U64 a, U64 b) {
  const __m256 low_halves = _mm256_shuffle_ps(as<__m256>(a), as<__m256>(b), 0x88);
  return _mm256_permute4x64_epi64(_mm256_castps_si256(low_halves), 0xd8);
}

/// In each lane, the words of `a`, then of `b`, clamped to bytes.
TENSORWIRE_INLINE U8 pack_saturated(I16 a, I16 b) { return _mm256_packus_epi16(a, b); }

TENSORWIRE_INLINE U8 shuffle(U8 bytes, U8 indices) { return _mm256_shuffle_epi8(bytes, indices); }

/// As shuffle, by the low four bits of each index. One whose top bit is set gives zero.
TENSORWIRE_INLINE U8 look_up_nibbles(U8 bytes, U8 indices) { return shuffle(bytes, indices); }

/// Alternates the elements of the first, or second, halves of each lane of `a` and `b`.
TENSORWIRE_INLINE U8 interleave_low(U8 a, U8 b) { return _mm256_unpacklo_epi8(a, b); }
TENSORWIRE_INLINE U8 interleave_high(U8 a, U8 b) { return _mm256_unpackhi_epi8(a, b); }
TENSORWIRE_INLINE U16 interleave_low(U16 a, U16 b) { return _mm256_unpacklo_epi16(a, b); }
TENSORWIRE_INLINE U16 interleave_high(U16 a, U16 b) { return _mm256_unpackhi_epi16(a, b); }
TENSORWIRE_INLINE U32 interleave_low(U32 a, U32 b) { return _mm256_unpacklo_epi32(a, b); }
TENSORWIRE_INLINE U32 interleave_high(U32 a, U32 b) { return _mm256_unpackhi_epi32(a, b); }
TENSORWIRE_INLINE U64 interleave_low(U64 a, U64 b) { return _mm256_unpacklo_epi64(a, b); }
TENSORWIRE_INLINE U64 interleave_high(U64 a, U64 b) { return _mm256_unpackhi_epi64(a, b); }

/// Reorders bytes so that interleave_low takes the first half of them, and interleave_high the
/// rest.
TENSORWIRE_INLINE U8 for_interleaving(U8 bytes) { return _mm256_permute4x64_epi64(bytes, 0xd8); }

/// The low 16 bits of each product.
TENSORWIRE_INLINE U16 multiply(U16 a, U16 b) { return _mm256_mullo_epi16(a, b); }

/// The low half of each element from `low`, and the high half from `high`.
TENSORWIRE_INLINE U32 merge_halves(U32 low, U32 high) {
  return _mm256_blend_epi16(low, high, 0xaa);
}
TENSORWIRE_INLINE U64 merge_halves(U64 low, U64 high) {
  return _mm256_blend_epi32(low, high, 0xaa);
}

/// Four bytes of seven bits become one number of 28 bits.
TENSORWIRE_INLINE U32 join_groups(U8 groups) {
  return _mm256_madd_epi16(_mm256_maddubs_epi16(U16(0x8001), groups), splat<U32, 0x40000001>());
}

/// Two halves of 28 bits become one number of 56 bits.
TENSORWIRE_INLINE U64 join_halves(U32 halves) {
  return _mm256_srli_epi64(_mm256_sllv_epi32(halves, splat<U64, 4>()), 4);
}

/// The top bit of each byte.
TENSORWIRE_INLINE std::uint64_t top_bits(U8 bytes) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(bytes));
}

/// One bit for each word of a comparison. Those of lane `i` are the eight bits from bit `16 * i`.
TENSORWIRE_INLINE std::uint64_t word_flags(U16 mask) {
  return top_bits(_mm256_packs_epi16(mask, _mm256_setzero_si256()));
}

template <class B>
TENSORWIRE_INLINE bool no_common_bits(B a, B b) {
  return _mm256_testz_si256(a, b) != 0;
}

/// The sum of the bytes of each 64-bit element.
TENSORWIRE_INLINE U64 sum_bytes(U8 bytes) { return _mm256_sad_epu8(bytes, _mm256_setzero_si256()); }

/// Stores past the cache, to an aligned address.
TENSORWIRE_INLINE void stream_batch(std::byte* out, U8 batch) {
  _mm256_stream_si256(reinterpret_cast<__m256i*>(out), batch);
}

/// These convert as many numbers as an F32 holds, rounding to nearest even and quietening NaNs.
TENSORWIRE_INLINE F32 load_float16(const std::byte* in) { return _mm256_cvtph_ps(load_lane(in)); }

TENSORWIRE_INLINE void store_float16(std::byte* out, F32 floats) {
  store_lane(out, _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
}

TENSORWIRE_INLINE F32 nearest_whole(F32 floats) {
  return _mm256_round_ps(floats, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TENSORWIRE_INLINE F32 to_float32(F64 first, F64 second) {
  return _mm256_set_m128(_mm256_cvtpd_ps(second), _mm256_cvtpd_ps(first));
}

/// Reads as many floats as an F64 holds.
TENSORWIRE_INLINE F64 load_float32_as_float64(const std::byte* in) {
  return _mm256_cvtps_pd(_mm_castsi128_ps(load_lane(in)));
}

TENSORWIRE_INLINE void store_float64(std::byte* out, F32 floats) {
  store_batch(out, F64(_mm256_cvtps_pd(_mm256_castps256_ps128(floats))));
  store_batch(out + batch_size, F64(_mm256_cvtps_pd(_mm256_extractf128_ps(floats, 1))));
}

}  // namespace tensorwire::simd::avx2
