#pragma once

#define TENSORWIRE_ISA avx512
#define TENSORWIRE_XSIMD_ARCH xsimd::avx512bw

#include <immintrin.h>

#include <type_traits>

#include "simd/generic/batch.h"

// What xsimd 8 lacks. Unlike the other sets' shuffles, permutes cross lanes. A mask has a bit for
// each byte, and a byte that it leaves out is not touched, so it need not be valid memory.
namespace tensorwire::simd::avx512 {

using Mask = std::uint64_t;

/// The lowest `count` bits, or all of them.
TENSORWIRE_INLINE Mask first_bits(std::size_t count) {
  return _bzhi_u64(~Mask{0}, static_cast<unsigned>(smaller(count, batch_size)));
}

/// At most `size` bytes, and zeros after them.
template <class B = U8>
TENSORWIRE_INLINE B load_first(const std::byte* in, std::size_t size) {
  return _mm512_maskz_loadu_epi8(first_bits(size), in);
}

template <class B>
TENSORWIRE_INLINE void store_first(std::byte* out, B batch, std::size_t size) {
  _mm512_mask_storeu_epi8(out, first_bits(size), batch);
}

/// A batch of bytes that is worked out while compiling.
struct alignas(batch_size) ByteTable {
  template <class ByteAt>
  consteval explicit ByteTable(ByteAt byte_at) {
    for (std::size_t i = 0; i < batch_size; ++i) bytes[i] = static_cast<std::byte>(byte_at(i));
  }
  [[nodiscard]] TENSORWIRE_INLINE U8 load() const { return load_batch(bytes); }

  std::byte bytes[batch_size]{};
};

TENSORWIRE_INLINE Mask top_bits(U8 bytes) { return _mm512_movepi8_mask(bytes); }

template <class B>
TENSORWIRE_INLINE bool no_common_bits(B a, B b) {
  return _mm512_test_epi32_mask(a, b) == 0;
}

/// Each index counts modulo 64.
TENSORWIRE_INLINE U8 permute(U8 bytes, U8 indices) {
  return _mm512_permutexvar_epi8(indices, bytes);
}

/// The same over two batches, so modulo 128.
TENSORWIRE_INLINE U8 permute(U8 first, U8 second, U8 indices) {
  return _mm512_permutex2var_epi8(first, indices, second);
}

/// Within each lane, which is quicker.
TENSORWIRE_INLINE U8 shuffle(U8 bytes, U8 indices) { return _mm512_shuffle_epi8(bytes, indices); }

TENSORWIRE_INLINE U8 load_every_lane(const std::byte* in) {
  return _mm512_broadcast_i32x4(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in)));
}

/// Moves the marked bytes to the front, and leaves junk after them. On Zen 4 the form that stores
/// them is microcoded, and the form that gives zeros waits for its output register.
TENSORWIRE_INLINE U8 compress(U8 bytes, Mask keep) {
  return _mm512_mask_compress_epi8(bytes, keep, bytes);
}

/// Each byte becomes eight bits of its own 64-bit element, from the bit that `offsets` gives.
TENSORWIRE_INLINE U8 bits_from(U8 elements, U8 offsets) {
  return _mm512_multishift_epi64_epi8(offsets, elements);
}

TENSORWIRE_INLINE U32 leading_zeros(U32 values) { return _mm512_lzcnt_epi32(values); }
TENSORWIRE_INLINE U64 leading_zeros(U64 values) { return _mm512_lzcnt_epi64(values); }

/// In each element, ones from its highest set bit down.
TENSORWIRE_INLINE U32 fill_down(U32 values) {
  return _mm512_srlv_epi32(U32(~0U), leading_zeros(values));
}
TENSORWIRE_INLINE U64 fill_down(U64 values) {
  return _mm512_srlv_epi64(U64(~Mask{0}), leading_zeros(values));
}

/// `a + b` in the elements where `test` is zero, and `a` in the others.
TENSORWIRE_INLINE U16 add_where_zero(U16 test, U16 a, U16 b) {
  return _mm512_mask_add_epi16(a, _mm512_testn_epi16_mask(test, test), a, b);
}
TENSORWIRE_INLINE U32 add_where_zero(U32 test, U32 a, U32 b) {
  return _mm512_mask_add_epi32(a, _mm512_testn_epi32_mask(test, test), a, b);
}
TENSORWIRE_INLINE U64 add_where_zero(U64 test, U64 a, U64 b) {
  return _mm512_mask_add_epi64(a, _mm512_testn_epi64_mask(test, test), a, b);
}

/// Joins bytes of seven bits into numbers of 14 bits, those into 28, and those into 56.
TENSORWIRE_INLINE U16 join_pairs(U8 groups) { return _mm512_maddubs_epi16(U16(0x8001), groups); }
TENSORWIRE_INLINE U32 join_groups(U8 groups) {
  return _mm512_madd_epi16(join_pairs(groups), U32(0x40000001));
}
TENSORWIRE_INLINE U64 join_halves(U32 halves) {
  return U64(_mm512_sllv_epi32(halves, U64(4))) >> 4;
}

/// The first elements of `narrow`, extended by the signedness of `From`.
template <class To, class From>
TENSORWIRE_INLINE Batch<To> widen_first(U8 narrow) {
  constexpr bool is_signed = std::is_signed_v<From>;
  const __m256i half = _mm512_castsi512_si256(narrow);
  const __m128i quarter = _mm512_castsi512_si128(narrow);
  if constexpr (sizeof(To) == 2) {
    return is_signed ? _mm512_cvtepi8_epi16(half) : _mm512_cvtepu8_epi16(half);
  } else if constexpr (sizeof(To) == 4 && sizeof(From) == 1) {
    return is_signed ? _mm512_cvtepi8_epi32(quarter) : _mm512_cvtepu8_epi32(quarter);
  } else if constexpr (sizeof(To) == 4) {
    return is_signed ? _mm512_cvtepi16_epi32(half) : _mm512_cvtepu16_epi32(half);
  } else if constexpr (sizeof(From) == 1) {
    static_assert(!is_signed);
    return _mm512_cvtepu8_epi64(quarter);
  } else {
    static_assert(sizeof(From) == 4);
    return is_signed ? _mm512_cvtepi32_epi64(half) : _mm512_cvtepu32_epi64(half);
  }
}

TENSORWIRE_INLINE U64 widen_second_half(U32 values) {
  return _mm512_cvtepu32_epi64(_mm512_extracti64x4_epi64(values, 1));
}

/// As widen_first from memory, of which it reads just those elements.
template <class To, class From>
TENSORWIRE_INLINE Batch<To> load_widened(const std::byte* in) {
  constexpr std::size_t size = Batch<To>::size * sizeof(From);
  if constexpr (size == 32) {
    return widen_first<To, From>(
        _mm512_castsi256_si512(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(in))));
  } else if constexpr (size == 16) {
    return widen_first<To, From>(
        _mm512_castsi128_si512(_mm_loadu_si128(reinterpret_cast<const __m128i*>(in))));
  } else {
    return widen_first<To, From>(_mm512_castsi128_si512(_mm_loadu_si64(in)));
  }
}

/// The elements of `a`, then of `b`, at half the width. From 64 bits it cuts; others must fit.
TENSORWIRE_INLINE U8 narrow(U16 a, U16 b) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                  _mm512_packus_epi16(a, b));
}
TENSORWIRE_INLINE U16 narrow(U32 a, U32 b) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                  _mm512_packus_epi32(a, b));
}
TENSORWIRE_INLINE U32 narrow(U64 a, U64 b) {
  static constexpr ByteTable even([](std::size_t i) { return i % 4 == 0 ? i / 2 : 0; });
  return _mm512_permutex2var_epi32(a, even.load(), b);
}

/// What that cuts off.
TENSORWIRE_INLINE U32 upper_halves(U64 a, U64 b) {
  static constexpr ByteTable odd([](std::size_t i) { return i % 4 == 0 ? i / 2 + 1 : 0; });
  return _mm512_permutex2var_epi32(a, odd.load(), b);
}

TENSORWIRE_INLINE Mask bytes_above(U8 bytes, std::uint8_t limit) {
  return _mm512_cmpgt_epu8_mask(bytes, U8(limit));
}

TENSORWIRE_INLINE bool any_above(U8 bytes, std::uint8_t limit) {
  return bytes_above(bytes, limit) != 0;
}

/// As permute, with zeros in the bytes that `keep` leaves out.
TENSORWIRE_INLINE U8 permute_some(U8 bytes, U8 indices, Mask keep) {
  return _mm512_maskz_permutexvar_epi8(keep, indices, bytes);
}

/// As permute in the bytes that `chosen` marks, and `others` elsewhere.
TENSORWIRE_INLINE U8 permute_into(U8 others, Mask chosen, U8 bytes, U8 indices) {
  return _mm512_mask_permutexvar_epi8(others, chosen, indices, bytes);
}

/// The count of words that are above `limit`.
TENSORWIRE_INLINE std::size_t count_above(U16 words, std::uint16_t limit) {
  return count_ones(_mm512_cmpgt_epu16_mask(words, U16(limit)));
}

/// For each element, the byte of `table` that its low six bits name.
template <class B>
TENSORWIRE_INLINE B look_up_elements(U8 table, B indices) {
  constexpr Mask first_bytes = ~Mask{0} / ((1U << sizeof(typename B::value_type)) - 1);
  return _mm512_maskz_permutexvar_epi8(first_bytes, indices, table);
}

TENSORWIRE_INLINE std::size_t sum_of(U64 values) {
  return static_cast<std::size_t>(_mm512_reduce_add_epi64(values));
}

}  // namespace tensorwire::simd::avx512
