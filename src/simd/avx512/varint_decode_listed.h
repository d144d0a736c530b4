#pragma once

#include "simd/avx512/varint_decode_steps.h"
#include "simd/kernels.h"

// To 32 or 64 bits, the starts in a stretch of input are listed first. Then every batch of output
// is full, and no branch depends on a length. The list has the low byte of each position, which is
// enough to tell how far it is from its neighbours:
//
//   bytes     96 01 05 ac 02
//   list       0  2  3  5
//   indices    0  1  2  3 | 2  3  4  5 | 3  4  5  6
namespace tensorwire::simd::avx512 {

inline constexpr std::size_t most_listed_blocks = 32;
/// Varints are decoded this many at a time.
inline constexpr std::size_t listed_step = U32::size;
/// Loads reach this far past the start of a varint.
inline constexpr std::size_t listed_lookahead = batch_size + lane_size;

/// Lists where each varint that ends in these blocks starts, and then where the last one ends.
/// Returns their count. It stops with `enough`, or at a block in which none ends, so that no length
/// wraps around.
TENSORWIRE_INLINE std::size_t list_starts(const std::byte* in, std::size_t blocks,
                                          std::size_t enough, std::byte* list) {
  list[0] = std::byte{0};
  std::size_t count = 0;
  U8 next_positions = counting.load() + U8(1);
  for (; blocks != 0 && count < enough; --blocks, in += batch_size) {
    const Mask ends = ~top_bits(load_batch(in));
    if (ends == 0) break;
    prefetch(in, most_listed_blocks * batch_size);
    store_batch(list + 1 + count, compress(next_positions, ends));
    count += count_ones(ends);
    next_positions = next_positions + U8(batch_size);
  }
  return count;
}

/// In each byte, the longest of some of the first `count` varints.
TENSORWIRE_INLINE U8 longest_listed(const std::byte* list, std::size_t count) {
  U8 longest(0);
  for (; count > batch_size; count -= batch_size, list += batch_size) {
    longest = xsimd::max(longest, load_batch(list + 1) - load_batch(list));
  }
  return xsimd::max(longest, load_first(list + 1, count) - load_first(list, count));
}

/// Reads listed varints in order.
class ListedVarints {
 public:
  TENSORWIRE_INLINE ListedVarints(const std::byte* in, const std::byte* list)
      : in_(in), list_(list) {}

  /// The first bytes of each varint, in an element of its own, and the bytes after those.
  template <class T>
  struct Gathered {
    Batch<T> head;
    Batch<T> rest;
  };

  /// The next batch of them, of which none is longer than `Longest`.
  template <class T, std::size_t Longest>
  TENSORWIRE_INLINE Gathered<T> take() {
    constexpr std::size_t count = Batch<T>::size;
    static_assert(count * Longest <= listed_lookahead);
    const auto first = static_cast<std::uint8_t>(list_[0]);
    const U8 indices = shuffle(load_every_lane(list_), element_of_byte<T>.load()) +
                       (place_in_element<T>.load() - U8(first));
    const U8 window = load_batch(in_);
    const auto bytes_at = [&](U8 at) {
      return as<Batch<T>>(count * Longest <= batch_size
                              ? permute(window, at)
                              : permute(window, load_every_lane(in_ + batch_size), at));
    };
    const Gathered<T> gathered{bytes_at(indices), bytes_at(indices + U8(sizeof(T)))};
    list_ += count;
    in_ += static_cast<std::uint8_t>(static_cast<std::uint8_t>(list_[0]) - first);
    return gathered;
  }

  [[nodiscard]] TENSORWIRE_INLINE const std::byte* position() const { return in_; }

 private:
  const std::byte* in_;
  const std::byte* list_;
};

/// Returns the end of the varints. `count` is a multiple of listed_step.
template <class T, std::size_t Longest>
TENSORWIRE_INLINE const std::byte* decode_listed(ListedVarints varints, std::size_t count,
                                                 std::byte* out) {
  for (; count != 0; count -= listed_step, out += listed_step * sizeof(T)) {
    prefetch_stream<listed_step * sizeof(T)>(out);
    if constexpr (Longest <= 4) {
      const U32 values = join_head(varints.take<std::uint32_t, Longest>().head);
      if constexpr (sizeof(T) == 4) {
        store_batch(out, values);
      } else {
        store_batch(out, widen_first<T, std::uint32_t>(as<U8>(values)));
        store_batch(out + batch_size, widen_second_half(values));
      }
    } else {
      const auto a = varints.take<std::uint64_t, Longest>();
      const auto b = varints.take<std::uint64_t, Longest>();
      if constexpr (sizeof(T) == 4) {
        store_batch(out, join_varints(narrow(a.head, b.head), upper_halves(a.head, b.head)));
      } else {
        store_batch(out, Longest <= 8 ? join_head(a.head) : join_varints(a.head, a.rest));
        store_batch(out + batch_size,
                    Longest <= 8 ? join_head(b.head) : join_varints(b.head, b.rest));
      }
    }
  }
  return varints.position();
}

/// Decodes for as long as every varint has the length of the first, if that is at most
/// eight bytes. Then it is known where each lies, and no list is needed.
template <class T>
TENSORWIRE_INLINE Progress decode_equal_lengths(const std::byte* in, std::size_t size,
                                                std::byte* out, std::size_t capacity) {
  const std::size_t length = 1 + _tzcnt_u64(~top_bits(load_batch(in)));
  if (length < 2 || length > 8) return {0, 0};
  constexpr Mask each_element = 0x0101010101010101;
  const Mask used = each_element * first_bits(length);
  const U8 indices = as<U8>(as<U16>(element_of_byte<std::uint64_t>.load()) *
                            U16(static_cast<std::uint16_t>(length))) +
                     place_in_element<std::uint64_t>.load();
  const U8 continuation = as<U8>(U64(0x80 * each_element & first_bits(8 * length - 8)));
  Progress done{0, 0};
  while (size - done.bytes >= 2 * batch_size && capacity - done.values >= listed_step) {
    const std::byte* const at = in + done.bytes;
    const U8 first = permute_some(load_batch(at), indices, used) ^ continuation;
    const U8 second =
        permute_some(load_batch(at + U64::size * length), indices, used) ^ continuation;
    if (top_bits(first | second) != 0) break;
    std::byte* const to = out + done.values * sizeof(T);
    prefetch_stream<2 * line_size>(at);
    prefetch_stream<listed_step * sizeof(T)>(to);
    const U64 values[] = {join_halves(join_groups(first)), join_halves(join_groups(second))};
    if constexpr (sizeof(T) == 4) {
      store_batch(to, narrow(values[0], values[1]));
    } else {
      store_batch(to, values[0]);
      store_batch(to + batch_size, values[1]);
    }
    done = {done.bytes + listed_step * length, done.values + listed_step};
  }
  return done;
}

/// Decodes until the input or the output is nearly used up, or a varint ahead is too long.
template <class T>
[[gnu::noinline]] Progress decode_stretches(const std::byte* in, std::size_t size, std::byte* out,
                                            std::size_t capacity) {
  alignas(batch_size) std::byte list[(most_listed_blocks + 1) * batch_size];
  const std::byte* at = in;
  const std::byte* const end = in + size;
  std::size_t room = capacity;
  while (room >= listed_step &&
         static_cast<std::size_t>(end - at) >= batch_size + listed_lookahead) {
    if (room >= batch_size && top_bits(load_batch(at)) == 0) {
      decode_single_bytes<T>(at, out);
      at += batch_size;
      out += batch_size * sizeof(T);
      room -= batch_size;
      continue;
    }
    const Progress equal =
        decode_equal_lengths<T>(at, static_cast<std::size_t>(end - at), out, room);
    // A short run is decoded again, since lists pay only in long stretches.
    if (equal.values >= batch_size) {
      at += equal.bytes;
      out += equal.values * sizeof(T);
      room -= equal.values;
      continue;
    }
    const std::size_t blocks = smaller(
        (static_cast<std::size_t>(end - at) - listed_lookahead) / batch_size, most_listed_blocks);
    const std::size_t count =
        smaller(list_starts(at, blocks, room, list), room) / listed_step * listed_step;
    const U8 longest = longest_listed(list, count);
    if (count == 0 || any_above(longest, 10)) break;
    if (!any_above(longest, 4)) {
      at = decode_listed<T, 4>({at, list}, count, out);
    } else if (sizeof(T) == 8 && !any_above(longest, 8)) {
      at = decode_listed<T, 8>({at, list}, count, out);
    } else {
      at = decode_listed<T, 10>({at, list}, count, out);
    }
    out += count * sizeof(T);
    room -= count;
  }
  return {static_cast<std::size_t>(at - in), capacity - room};
}

}  // namespace tensorwire::simd::avx512
