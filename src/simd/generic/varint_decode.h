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
template <class T>
[[gnu::noinline]] Progress decode_equal_lengths(const std::byte* in, std::size_t size,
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
    std::byte* const to = out + done.values * sizeof(T);
    prefetch_stream<line_size>(in + done.bytes);
    prefetch_stream<line_size>(to);
    const U64 values[] = {join_halves(join_groups(first)), join_halves(join_groups(second))};
    if constexpr (sizeof(T) == 4) {
      store_batch(to, narrow(values[0], values[1]));
    } else {
      store_batch(to, values[0]);
      store_batch(to + batch_size, values[1]);
    }
    done = {done.bytes + step * length, done.values + step};
  }
  return done;
}

/// Decodes one batch of the varints that start at the lowest bits of `starts`, and clears those.
template <class T>
TENSORWIRE_INLINE Batch<T> decode_next_starts(const std::byte* block, std::uint64_t& starts) {
  std::size_t list[Batch<T>::size];
#pragma GCC unroll 8
  for (std::size_t& position : list) {
    position = trailing_zeros_or_64(starts);
    starts &= starts - 1;
  }
  return decode_listed<T>(block, list);
}

/// As decode_long, where a block has so few varints that listing them costs more than they do. Each
/// block decodes at least `usual` of them, junk or not, so that the loop's end is predicted.
template <class T>
[[gnu::noinline]] Progress decode_sparse(const std::byte* in, std::size_t size, std::byte* out,
                                         std::size_t capacity, std::size_t usual) {
  const std::byte* block = in;
  std::size_t room = capacity;
  for (std::uint64_t previous = 0; block != in + size && room >= block_size; block += block_size) {
    const std::uint64_t continues = continuation_bits(block);
    if (!BlockLengths(block, continues).at_most_ten()) break;
    std::uint64_t starts = start_bits(continues, previous);
    const std::size_t count = count_ones(starts);
    prefetch_stream<block_size>(block);
    prefetch_stream<16 * sizeof(T)>(out);
    std::byte* const end = out + (count > usual ? count : usual) * sizeof(T);
    for (std::byte* to = out; to < end; to += batch_size)
      store_batch(to, decode_next_starts<T>(block, starts));
    out += count * sizeof(T);
    room -= count;
    previous = continues;
  }
  return {next_start(in, static_cast<std::size_t>(block - in)), capacity - room};
}

// The byte that holds T's top bit is number sizeof(T) of its varint. A value is suspect if it
// reaches that byte and has a higher bit there. It still fits if it is negative, with ones from
// T's top bit to bit 31. Any rarer spelling is left to the scalar kernel.
template <class T>
TENSORWIRE_INLINE bool is_valid_and_fits(const std::byte* block, std::uint64_t continues,
                                         std::uint64_t starts) {
  U8 suspects[block_size / batch_size];
  U8 any(0);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < block_size; i += batch_size) {
    const U8 too_high =
        xsimd::sadd(load_batch(block + i + sizeof(T)), splat<U8, 0x80 - 2 * sizeof(T)>());
    suspects[i / batch_size] =
        load_batch(block + i) & load_batch(block + i + sizeof(T) - 1) & too_high;
    any |= suspects[i / batch_size];
  }
  if (top_bits(any) == 0) return true;  // no varint is long, either
  std::uint64_t wide = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < block_size; i += batch_size) {
    const U8 low = sizeof(T) == 1 ? load_batch(block + i + 1) & load_batch(block + i + 2)
                                  : load_batch(block + i + 2) | splat<U8, 1>();
    const U8 ones = low & load_batch(block + i + 3) & load_batch(block + i + 4);
    wide |= top_bits(suspects[i / batch_size] & ~as<U8>(ones == splat<U8, 0xff>())) << i;
  }
  return (wide & starts) == 0 && BlockLengths(block, continues).at_most_ten();
}

/// Decodes a block that has longer varints than one byte, if there is a way that suits them.
template <class T, bool Fitting>
TENSORWIRE_INLINE bool decode_block(const std::byte* block, std::uint64_t continues,
                                    std::uint64_t starts, std::byte* out) {
  if constexpr (std::is_same_v<T, bool>) {
    return false;  // No writer gives a bool more than one byte.
  } else if constexpr (sizeof(T) <= 2) {
    if (!(Fitting ? is_valid_and_fits<T>(block, continues, starts)
                  : BlockLengths(block, continues).at_most_ten()))
      return false;
    sizeof(T) == 1 ? decode_to_bytes(block, starts, out) : decode_to_words(block, starts, out);
  } else {
    if (!BlockLengths(block, continues).at_most_four()) return false;
    decode_short<T>(block, starts, start_bits(lookahead_bits(block), continues), out);
  }
  return true;
}

/// Decodes `size` bytes of whole blocks, up to one that decode_block refuses or that does not fit.
template <class T, bool Fitting>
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
      if (room < count + decode_slack || !decode_block<T, Fitting>(block, continues, starts, out))
        break;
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
template <class T, bool Fitting>
TENSORWIRE_INLINE Progress decode_whole_blocks(const std::byte* in, std::size_t size,
                                               std::byte* out, std::size_t capacity) {
  Progress done{0, 0};
  const auto run = [&](auto decode, std::size_t limit) {
    const std::size_t blocks = smaller(whole_blocks(size - done.bytes), limit);
    if (blocks == 0) return false;
    const Progress step =
        decode(in + done.bytes, blocks, out + done.values * sizeof(T), capacity - done.values);
    done = {done.bytes + step.bytes, done.values + step.values};
    return step.values != 0;
  };
  run(decode_blocks<T, Fitting>, size);
  if constexpr (sizeof(T) >= 4) {
    // With more varints in a block, listing them is a quarter faster on Zen 3.
    constexpr std::size_t most_sparse = 8;
    if (size - done.bytes < block_size) return done;
    // A little more than the varints of a recent block.
    std::size_t usual = count_ones(~continuation_bits(in + done.bytes)) + 1;
    const auto sparse = [&](auto... arguments) { return decode_sparse<T>(arguments..., usual); };
    while (capacity - done.values >= 2 * Batch<T>::size) {
      run(decode_equal_lengths<T>, size);
      const Progress before = done;
      if (!(usual <= most_sparse && run(sparse, listed_size)) && !run(decode_long<T>, listed_size))
        break;
      usual = (done.values - before.values) * (block_size + 10) / (done.bytes - before.bytes) + 1;
      run(decode_blocks<T, Fitting>, size);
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
  for (; starts != 0; out += batch_size) store_batch(out, decode_next_starts<T>(block, starts));
  return {next_start(block, size), count};
}

/// Decodes one block by way of padded copies, where the input or the output ends too soon for it.
template <class T, bool Fitting>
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
  Progress done = decode_blocks<T, Fitting>(in, block_size, values, block_size + decode_slack);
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

template <class T, bool Fitting>
[[gnu::noinline]] Progress decode_many(const std::byte* in, std::size_t size, std::byte* out,
                                       std::size_t capacity) {
  // Up to here, padding a block costs more than it saves.
  constexpr std::size_t few_bytes = 12;
  constexpr std::size_t few_values = 2;
  Progress done{0, 0};
  if (size > few_bytes) {
    size = without_cut_varint(in, size);
    done = decode_whole_blocks<T, Fitting>(in, size, out, capacity);
  }
  while (size - done.bytes > few_bytes && capacity - done.values > few_values) {
    const Progress block = decode_padded_block<T, Fitting>(
        in + done.bytes, size - done.bytes, out + done.values * sizeof(T), capacity - done.values);
    if (block.values == 0) break;
    done = {done.bytes + block.bytes, done.values + block.values};
  }
  const Progress rest = scalar::decode_varints<T, Fitting>(
      in + done.bytes, size - done.bytes, out + done.values * sizeof(T), capacity - done.values);
  return {done.bytes + rest.bytes, done.values + rest.values};
}

template <class T, bool Fitting = false>
Progress decode_varints(const std::byte* in, std::size_t size, std::byte* out,
                        std::size_t capacity) {
  if constexpr (!std::is_same_v<T, bool>) {
    if (size >= 8 && size <= block_size) {
      if (const std::size_t count = decode_few<T, Fitting>(in, size, out, capacity); count != 0)
        return {size, count};
    }
  }
  return decode_many<T, Fitting>(in, size, out, capacity);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
