#pragma once

#include "simd/avx512/primitives.h"
#include "simd/kernels.h"

namespace tensorwire::simd::avx512 {

/// A window is one batch of input. Every varint that starts in its first `window_step` bytes ends
/// inside it, so windows lie at fixed steps, and none waits for the one before it.
inline constexpr std::size_t window_step = batch_size - 9;

/// Marks where a run of continuation bits starts that is as long as the name says.
TENSORWIRE_INLINE Mask runs_of_four(Mask continues) {
  const Mask two = continues & continues >> 1;
  return two & two >> 2;
}
TENSORWIRE_INLINE Mask runs_of_ten(Mask continues) {
  const Mask four = runs_of_four(continues);
  return four & four >> 4 & four >> 6;
}

/// The varint at the start of each element of `indices`, which number consecutive bytes.
template <class T, bool AtMostFour>
TENSORWIRE_INLINE Batch<T> decode_at(U8 window, U8 indices) {
  using B = Batch<T>;
  // generic/varint_decode_steps.h shows how adding 1 finds the end.
  const U8 head = permute(window, indices);
  const B past_end = as<B>(head | U8(0x7f)) + B(1);
  const U8 groups = head & U8(0x7f) & ~as<U8>(past_end);
  if constexpr (AtMostFour && sizeof(T) >= 4) return as<B>(join_groups(groups));

  const B rest = as<B>(permute(window, indices + U8(sizeof(T))));
  if constexpr (sizeof(T) == 2) {
    return add_where_zero(past_end, join_pairs(groups), rest << 14);
  } else if constexpr (sizeof(T) == 4) {
    return add_where_zero(past_end, join_groups(groups), rest << 28);
  } else {
    // The ninth byte's continuation bit is the mask for the one bit that the tenth gives.
    return add_where_zero(past_end, join_halves(join_groups(groups)),
                          (rest & (rest >> 1 | B(0x7f))) << 56);
  }
}

// Compressing 0 to 63 by the starts lists their positions. A permute gives each position to every
// byte of an element, and adding 0, 1, 2... makes them the indices of that varint's bytes:
//
//   bytes      96 01 05 ac 02
//   positions   0  2  3
//   indices     0  1  2  3 | 2  3  4  5 | 3  4  5  6
//
// It writes `count` elements, and unless `Exact` the rest of their last batch too.
template <class T, bool AtMostFour, bool Exact>
TENSORWIRE_INLINE void decode_starts(U8 window, Mask starts, std::size_t count, std::byte* out) {
  static constexpr ByteTable counting([](std::size_t i) { return i; });
  static constexpr ByteTable element_of_byte([](std::size_t i) { return i / sizeof(T); });
  static constexpr ByteTable place_in_element([](std::size_t i) { return i % sizeof(T); });
  const auto put = [&](std::size_t offset, auto values) {
    Exact ? store_first(out + offset, values, count * sizeof(T) - offset)
          : store_batch(out + offset, values);
  };
  if constexpr (sizeof(T) == 1) {
    // Decodes at every byte. Bit 7 is the next byte's bit 0 if this one continues.
    const U16 next = as<U16>(permute(window, counting.load() + U8(1)));
    put(0, compress(window & (as<U8>(next << 7) | U8(0x7f)), starts));
  } else {
    const U8 positions = compress(counting.load(), starts);
    U8 elements = element_of_byte.load();
    std::size_t offset = 0;
    do {
      put(offset,
          decode_at<T, AtMostFour>(window, permute(positions, elements) + place_in_element.load()));
      elements = elements + U8(Batch<T>::size);
      offset += batch_size;
    } while (offset < count * sizeof(T));
  }
}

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

/// Decodes while a whole window of input and of output is left, up to one with too long a varint.
template <class T>
[[gnu::noinline]] Progress decode_windows(const std::byte* in, std::size_t size, std::byte* out,
                                          std::size_t capacity) {
  const std::byte* at = in;
  std::byte* to = out;
  const std::byte* const last = in + (size - batch_size);
  const std::byte* const last_out = out + (smaller(capacity, size) - batch_size) * sizeof(T);
  Mask inside_varint = 0;
  // Each window writes as many batches as the fullest one lately, so that the branch is predicted.
  std::size_t fullest = 0;
  for (unsigned windows = 1; at <= last && to <= last_out; ++windows) {
    const U8 window = load_batch(at);
    const Mask continues = top_bits(window);
    if ((continues | inside_varint) == 0) {
      decode_single_bytes<T>(at, to);
      at += batch_size;
      to += batch_size * sizeof(T);
      continue;
    }
    const Mask starts = ~(continues << 1 | inside_varint) & first_bits(window_step);
    const std::size_t count = count_ones(starts);
    fullest = windows % 64 == 0 || count > fullest ? count : fullest;
    if (sizeof(T) >= 4 && runs_of_four(continues) == 0) {
      decode_starts<T, true, false>(window, starts, fullest, to);
    } else if (runs_of_ten(continues) == 0) {
      decode_starts<T, false, false>(window, starts, fullest, to);
    } else {
      break;
    }
    prefetch_stream<batch_size>(at);
    if constexpr (sizeof(T) >= 4) prefetch_stream<3 * sizeof(T) * 8>(to);
    inside_varint = continues >> (window_step - 1) & 1;
    at += window_step;
    to += count * sizeof(T);
  }
  while (inside_varint != 0 && static_cast<unsigned>(at[-1]) >= 0x80) ++at;
  return {static_cast<std::size_t>(at - in), static_cast<std::size_t>(to - out) / sizeof(T)};
}

template <class T>
Progress decode_varints(const std::byte* in, std::size_t size, std::byte* out,
                        std::size_t capacity) {
  Progress done{0, 0};
  if (smaller(size, capacity) > batch_size) done = decode_windows<T>(in, size, out, capacity);
  // From here each window starts at a varint, and masks keep it within the input and the output.
  while (done.bytes != size && done.values != capacity) {
    const U8 window = load_first(in + done.bytes, size - done.bytes);
    const Mask continues = top_bits(window);
    const Mask too_long = runs_of_ten(continues);
    Mask ends = ~continues & first_bits(size - done.bytes) & (too_long - 1) & ~too_long;
    ends = _pdep_u64(first_bits(capacity - done.values), ends);
    if (ends == 0) break;
    const std::size_t count = count_ones(ends);
    decode_starts<T, false, true>(window, ends << 1 | 1, count, out + done.values * sizeof(T));
    done = {done.bytes + batch_size - _lzcnt_u64(ends), done.values + count};
  }
  return done;
}

}  // namespace tensorwire::simd::avx512
