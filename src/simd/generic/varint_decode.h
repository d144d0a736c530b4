#pragma once

#include <type_traits>

#include "simd/generic/bytes.h"
#include "simd/generic/varint_block.h"
#include "simd/generic/varint_decode_few.h"
#include "simd/generic/varint_decode_steps.h"
#include "simd/scalar/varint.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

/// The most that decode_long takes at once.
inline constexpr std::size_t listed_size = 32 * block_size;

/// Decodes the varints that start in `size` bytes of whole blocks, whatever their lengths, as far
/// as `capacity` allows. They are listed first, so that no branch depends on a length. Does nothing
/// if one is too long.
template <class T>
[[gnu::noinline]] Progress decode_long(const std::byte* in, std::size_t size, std::byte* out,
                                       std::size_t capacity) {
  std::uint16_t list[listed_size + 1 + U16::size];
  std::uint16_t* end = list;
  Lane base = lane_of(U16(0), 0);
  std::uint64_t previous = 0;
  for (const std::byte* block = in; block != in + size; block += block_size) {
    prefetch(block, listed_size);
    const std::uint64_t continues = continuation_bits(block);
    end = list_starts(start_bits(continues, previous), base, end);
    previous = continues;
  }
  *end = static_cast<std::uint16_t>(next_start(in, size));
  store_batch(reinterpret_cast<std::byte*>(end + 1), U16(0));

  const auto listed = static_cast<std::size_t>(end - list);
  if (!listed_are_valid(list, listed)) return {0, 0};
  constexpr std::size_t step = 2 * Batch<T>::size;
  const std::size_t count = smaller(listed, capacity / step * step);
  // The last step may pass the end of the list, where every position must still be readable.
  const std::size_t bytes = list[count];
  *end = 0;
  std::size_t i = 0;
  if constexpr (sizeof(T) == 8) {
    for (; i < count && decode_small_signed(in, list + i, out); i += step, out += 2 * batch_size) {
      prefetch_stream<2 * batch_size>(out);
    }
  }
  for (; i < count; i += step, out += 2 * batch_size) {
    prefetch_stream<2 * batch_size>(out);
    store_batch(out, decode_listed<T>(in, list + i));
    store_batch(out + batch_size, decode_listed<T>(in, list + i + Batch<T>::size));
  }
  return {bytes, count};
}

/// Decodes for as long as every varint has the length of the first, if that is from 5 to 8 bytes.
/// Then it is known where each lies. `size` has a lookahead after it.
[[gnu::noinline]] inline Progress decode_equal_lengths(const std::byte* in, std::size_t size,
                                                       std::byte* out, std::size_t capacity) {
  const std::size_t length = 1 + trailing_zeros(~lane_top_bits(load_lane(in)));
  if (length < 5 || length > 8) return {0, 0};
  const U8 spread = load_every_lane(tables.equal_lengths[length].spread);
  const U8 continuation = load_every_lane(tables.equal_lengths[length].continuation);
  constexpr std::size_t step = 2 * U64::size;
  Progress done{0, 0};
  while (size - done.bytes >= step * length && capacity - done.values >= step) {
    const auto groups_from = [&](std::size_t index) {
      const std::byte* const at = in + done.bytes + index * length;
      return shuffle(load_lanes(at, at + 2 * length), spread) ^ continuation;
    };
    const U8 first = groups_from(0);
    const U8 second = groups_from(U64::size);
    if (top_bits(first | second) != 0) break;
    std::byte* const to = out + done.values * sizeof(std::uint64_t);
    prefetch_stream<line_size>(in + done.bytes);
    prefetch_stream<line_size>(to);
    store_batch(to, join_halves(join_groups(first)));
    store_batch(to + batch_size, join_halves(join_groups(second)));
    done = {done.bytes + step * length, done.values + step};
  }
  return done;
}

/// Decodes a block that has longer varints than one byte, if there is a way that suits them.
template <class T>
TENSORWIRE_INLINE bool decode_block(const std::byte* block, std::uint64_t continues,
                                    std::uint64_t starts, std::byte* out) {
  const BlockLengths lengths(block, continues);
  if constexpr (std::is_same_v<T, bool>) {
    return false;  // No writer gives a bool more than one byte.
  } else if (!(sizeof(T) <= 2 ? lengths.at_most_ten() : lengths.at_most_four())) {
    return false;
  } else if constexpr (sizeof(T) == 1) {
    decode_to_bytes(block, starts, out);
  } else if constexpr (sizeof(T) == 2) {
    decode_to_words(block, starts, out);
  } else {
    decode_short<T>(block, starts, start_bits(lookahead_bits(block), continues), out);
  }
  return true;
}

/// Decodes `size` bytes of whole blocks, up to one that decode_block refuses or that does not fit.
template <class T>
[[gnu::noinline]] Progress decode_blocks(const std::byte* in, std::size_t size, std::byte* out,
                                         std::size_t capacity) {
  const std::byte* block = in;
  std::size_t room = capacity;
  for (std::uint64_t previous = 0; block != in + size; block += block_size) {
    const std::uint64_t continues = continuation_bits(block);
    std::size_t count = block_size;
    if ((continues | (previous >> 63)) == 0) {
      if (room < block_size) break;
      decode_single_bytes<T>(block, out);
    } else {
      const std::uint64_t starts = start_bits(continues, previous);
      count = count_ones(starts);
      if (room < count + decode_slack || !decode_block<T>(block, continues, starts, out)) break;
      prefetch_stream<block_size>(block);
      if constexpr (sizeof(T) >= 4) prefetch_stream<block_size / 2 * sizeof(T)>(out);
    }
    out += count * sizeof(T);
    room -= count;
    previous = continues;
  }
  return {next_start(in, static_cast<std::size_t>(block - in)), capacity - room};
}

/// Decodes as far as whole blocks go, by whichever method suits each stretch of them.
template <class T>
TENSORWIRE_INLINE Progress decode_whole_blocks(const std::byte* in, std::size_t size,
                                               std::byte* out, std::size_t capacity) {
  Progress done{0, 0};
  const auto run = [&](DecodeVarints decode, std::size_t limit) {
    const std::size_t blocks = smaller(whole_blocks(size - done.bytes), limit);
    if (blocks == 0) return false;
    const Progress step =
        decode(in + done.bytes, blocks, out + done.values * sizeof(T), capacity - done.values);
    done = {done.bytes + step.bytes, done.values + step.values};
    return step.values != 0;
  };
  run(decode_blocks<T>, size);
  if constexpr (sizeof(T) >= 4) {
    while (capacity - done.values >= 2 * Batch<T>::size) {
      if constexpr (sizeof(T) == 8) run(decode_equal_lengths, size);
      if (!run(decode_long<T>, listed_size)) break;
      run(decode_blocks<T>, size);
    }
  }
  return done;
}

/// Decodes the varints of one block that start in its first `size` bytes, without a list.
template <class T>
TENSORWIRE_INLINE Progress decode_long_block(const std::byte* block, std::size_t size,
                                             std::byte* out) {
  const std::uint64_t continues = continuation_bits(block);
  if (!BlockLengths(block, continues).at_most_ten()) return {0, 0};
  std::uint64_t starts = start_bits(continues, 0) & (~std::uint64_t{0} >> (block_size - size));
  const std::size_t count = count_ones(starts);
  for (; starts != 0; out += batch_size) {
    std::uint16_t list[Batch<T>::size];
#pragma GCC unroll 8
    for (std::uint16_t& position : list) {
      position = static_cast<std::uint16_t>(trailing_zeros(starts | std::uint64_t{1} << 63));
      starts &= starts - 1;
    }
    store_batch(out, decode_listed<T>(block, list));
  }
  return {next_start(block, size), count};
}

/// Decodes one block by way of padded copies, where the input or the output ends too soon for it.
template <class T>
TENSORWIRE_INLINE Progress decode_padded_block(const std::byte* in, std::size_t size,
                                               std::byte* out, std::size_t capacity) {
  alignas(batch_size) std::byte padded[block_size + batch_size];
  alignas(batch_size) std::byte values[(block_size + decode_slack) * sizeof(T)];
  if (size < block_size + lookahead) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < sizeof padded; i += batch_size) store_batch(padded + i, U8(0));
    copy(in, size, padded);
    in = padded;
  }
  // Each zero of the padding is one more value.
  const std::size_t zeros = block_size - smaller(size, block_size);
  Progress done = decode_blocks<T>(in, block_size, values, block_size + decode_slack);
  if (done.values != 0) {
    done = {done.bytes - zeros, done.values - zeros};
  } else if constexpr (sizeof(T) >= 4) {
    done = decode_long_block<T>(in, block_size - zeros, values);
  }
  if (done.values > capacity) {
    std::uint64_t starts = start_bits(continuation_bits(in), 0);
    for (std::size_t i = 0; i < capacity; ++i) starts &= starts - 1;
    done = {trailing_zeros(starts), capacity};
  }
  copy(values, done.values * sizeof(T), out);
  return done;
}

/// `size` less a last varint that is cut off. One that is too long already stays, to be refused.
TENSORWIRE_INLINE std::size_t without_cut_varint(const std::byte* in, std::size_t size) {
  for (std::size_t cut = 0; cut < scalar::max_varint_size; ++cut) {
    if (cut == size || static_cast<unsigned>(in[size - cut - 1]) < 0x80) return size - cut;
  }
  return size;
}

template <class T>
[[gnu::noinline]] Progress decode_many(const std::byte* in, std::size_t size, std::byte* out,
                                       std::size_t capacity) {
  // Up to here, padding a block costs more than it saves.
  constexpr std::size_t few_bytes = 12;
  constexpr std::size_t few_values = 2;
  Progress done{0, 0};
  if (size > few_bytes) {
    size = without_cut_varint(in, size);
    done = decode_whole_blocks<T>(in, size, out, capacity);
  }
  while (size - done.bytes > few_bytes && capacity - done.values > few_values) {
    const Progress block = decode_padded_block<T>(
        in + done.bytes, size - done.bytes, out + done.values * sizeof(T), capacity - done.values);
    if (block.values == 0) break;
    done = {done.bytes + block.bytes, done.values + block.values};
  }
  const Progress rest = scalar::decode_varints<T>(
      in + done.bytes, size - done.bytes, out + done.values * sizeof(T), capacity - done.values);
  return {done.bytes + rest.bytes, done.values + rest.values};
}

template <class T>
Progress decode_varints(const std::byte* in, std::size_t size, std::byte* out,
                        std::size_t capacity) {
  if constexpr (!std::is_same_v<T, bool>) {
    if (size >= 8 && size <= block_size) {
      if (const std::size_t count = decode_few<T>(in, size, out, capacity); count != 0)
        return {size, count};
    }
  }
  return decode_many<T>(in, size, out, capacity);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
