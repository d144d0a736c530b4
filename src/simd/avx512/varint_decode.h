#pragma once

#include "simd/avx512/varint_decode_listed.h"
#include "simd/avx512/varint_decode_steps.h"
#include "simd/kernels.h"
#include "simd/scalar/varint.h"

namespace tensorwire::simd::avx512 {

/// A window is one batch of input. Every varint that starts in its first `window_step` bytes ends
/// inside it, so windows lie at fixed steps, and none waits for the one before it.
inline constexpr std::size_t window_step = batch_size - 9;

/// `inside_varint` is the continuation bit of the byte before the window.
TENSORWIRE_INLINE Mask starts_in_step(Mask continues, Mask inside_varint) {
  return ~(continues << 1 | inside_varint) & first_bits(window_step);
}

/// Marks where a run of ten continuation bits starts.
TENSORWIRE_INLINE Mask runs_of_ten(Mask continues) {
  const Mask two = continues & continues >> 1;
  const Mask four = two & two >> 2;
  return four & four >> 4 & four >> 6;
}

/// Whether the varints at `starts` are valid, and if `Fitting`, surely fit T. is_valid_and_fits()
/// in generic/varint_decode.h says which are suspects.
template <class T, bool Fitting>
TENSORWIRE_INLINE bool can_decode(U8 window, Mask continues, Mask starts) {
  if constexpr (Fitting) {
    const Mask suspects = starts & continues & continues >> (sizeof(T) - 1) &
                          bytes_above(window, 2 * sizeof(T) - 1) >> sizeof(T);
    if (suspects == 0) return true;
    if (sizeof(T) == 2 && (suspects & ~(bytes_above(window, 0xfd) >> 2)) != 0) return false;
    // A carry runs through the ones of a negative number, and must land on its tenth and last byte.
    const Mask carried = bytes_above(window, 0xfe) + (suspects << (2 * sizeof(T) - 1));
    return (carried & ~continues) == suspects << 9 && suspects >> window_step == 0;
  } else {
    return runs_of_ten(continues) == 0;
  }
}

// Compressing 0 to 63 by the starts lists their positions. A permute gives each position to every
// byte of an element, and adding 0, 1, 2... makes them the indices of that varint's bytes.
//
// It writes `count` elements, and unless `Exact` the rest of their last batch too.
template <class T, bool Exact>
TENSORWIRE_INLINE void decode_starts(U8 window, Mask starts, std::size_t count, std::byte* out) {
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
    U8 elements = element_of_byte<T>.load();
    std::size_t offset = 0;
    do {
      const U8 indices = permute(positions, elements) + place_in_element<T>.load();
      put(offset, join_varints(as<Batch<T>>(permute(window, indices)),
                               as<Batch<T>>(permute(window, indices + U8(sizeof(T))))));
      elements = elements + U8(Batch<T>::size);
      offset += batch_size;
    } while (offset < count * sizeof(T));
  }
}

/// Decodes to 8 or 16 bits while a whole window of input and of output is left, up to one with too
/// long a varint.
template <class T, bool Fitting>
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
    const Mask starts = starts_in_step(continues, inside_varint);
    const std::size_t count = count_ones(starts);
    fullest = windows % 64 == 0 || count > fullest ? count : fullest;
    if (!can_decode<T, Fitting>(window, continues, starts)) break;
    decode_starts<T, false>(window, starts, fullest, to);
    prefetch_stream<batch_size>(at);
    inside_varint = continues >> (window_step - 1) & 1;
    at += window_step;
    to += count * sizeof(T);
  }
  while (inside_varint != 0 && static_cast<unsigned>(at[-1]) >= 0x80) ++at;
  return {static_cast<std::size_t>(at - in), static_cast<std::size_t>(to - out) / sizeof(T)};
}

/// The same where the output has too little room for that, as it has for a few long varints.
template <class T, bool Fitting>
TENSORWIRE_INLINE Progress decode_last_windows(const std::byte* in, std::size_t size,
                                               std::byte* out, std::size_t capacity,
                                               Progress done) {
  Mask inside_varint = 0;
  for (; size - done.bytes >= batch_size; done.bytes += window_step) {
    const U8 window = load_batch(in + done.bytes);
    const Mask continues = top_bits(window);
    const Mask starts = starts_in_step(continues, inside_varint);
    const std::size_t count = count_ones(starts);
    if (!can_decode<T, Fitting>(window, continues, starts) || count > capacity - done.values) break;
    decode_starts<T, true>(window, starts, count, out + done.values * sizeof(T));
    inside_varint = continues >> (window_step - 1) & 1;
    done.values += count;
  }
  while (inside_varint != 0 && static_cast<unsigned>(in[done.bytes - 1]) >= 0x80) ++done.bytes;
  return done;
}

template <class T, bool Fitting = false>
Progress decode_varints(const std::byte* in, std::size_t size, std::byte* out,
                        std::size_t capacity) {
  Progress done{0, 0};
  if constexpr (sizeof(T) >= 4) {
    // Below this, the loads from a list would wait for its stores longer than they save.
    if (size >= 6 * batch_size) done = decode_stretches<T>(in, size, out, capacity);
  } else if (size > batch_size) {
    if (capacity > batch_size) done = decode_windows<T, Fitting>(in, size, out, capacity);
    if (size - done.bytes >= 2 * batch_size)
      done = decode_last_windows<T, Fitting>(in, size, out, capacity, done);
  }
  // From here each window starts at a varint, and masks keep it within the input and the output.
  while (done.bytes != size && done.values != capacity) {
    const U8 window = load_first(in + done.bytes, size - done.bytes);
    const Mask continues = top_bits(window);
    const Mask too_long = runs_of_ten(continues);
    Mask ends = ~continues & first_bits(size - done.bytes) & (too_long - 1) & ~too_long;
    ends = _pdep_u64(first_bits(capacity - done.values), ends);
    if (ends == 0) break;
    if constexpr (Fitting) {
      if (!can_decode<T, true>(window, continues, (ends << 1 | 1) & ~Mask{0} >> _lzcnt_u64(ends))) {
        const Progress rest =
            scalar::decode_varints<T, true>(in + done.bytes, size - done.bytes,
                                            out + done.values * sizeof(T), capacity - done.values);
        return {done.bytes + rest.bytes, done.values + rest.values};
      }
    }
    const std::size_t count = count_ones(ends);
    decode_starts<T, true>(window, ends << 1 | 1, count, out + done.values * sizeof(T));
    done = {done.bytes + batch_size - _lzcnt_u64(ends), done.values + count};
  }
  return done;
}

}  // namespace tensorwire::simd::avx512
