#pragma once

#include "simd/avx512/primitives.h"

namespace tensorwire::simd::avx512 {

inline constexpr ByteTable counting([](std::size_t i) { return i; });
template <class T>
inline constexpr ByteTable element_of_byte([](std::size_t i) { return i / sizeof(T); });
template <class T>
inline constexpr ByteTable place_in_element([](std::size_t i) { return i % sizeof(T); });

/// Each element of `head` starts with a varint. generic/varint_decode_steps.h shows how adding 1
/// finds its end, and gives zero if it goes on past the element.
template <class B>
TENSORWIRE_INLINE B bytes_past_end(B head) {
  return as<B>(as<U8>(head) | U8(0x7f)) + B(1);
}

/// The number that the varint's bytes within each element make.
template <class B>
TENSORWIRE_INLINE B join_head(B head) {
  const U8 groups = as<U8>(head) & U8(0x7f) & ~as<U8>(bytes_past_end(head));
  if constexpr (std::is_same_v<B, U16>) {
    return join_pairs(groups);
  } else if constexpr (std::is_same_v<B, U32>) {
    return join_groups(groups);
  } else {
    return join_halves(join_groups(groups));
  }
}

/// The same for varints of any length, where `rest` has the bytes that follow those of `head`.
template <class B>
TENSORWIRE_INLINE B join_varints(B head, B rest) {
  // The ninth byte's continuation bit is the mask for the one bit that the tenth gives.
  if constexpr (std::is_same_v<B, U64>) rest = rest & (rest >> 1 | B(0x7f));
  constexpr int head_bits = 7 * sizeof(typename B::value_type);
  return add_where_zero(bytes_past_end(head), join_head(head), rest << head_bits);
}

/// One batch of one-byte varints.
template <class T>
TENSORWIRE_INLINE void decode_single_bytes(const std::byte* in, std::byte* out) {
  if constexpr (sizeof(T) == 1) {
    store_batch(out, load_batch(in));
  } else {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < batch_size; i += Batch<T>::size) {
      store_batch(out + i * sizeof(T), load_widened<T, std::uint8_t>(in + i));
    }
  }
}

}  // namespace tensorwire::simd::avx512
