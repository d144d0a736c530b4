#pragma once

#include <type_traits>

#include "simd/generic/isa.h"
#include "simd/generic/varint_block.h"
#include "simd/tables.h"

// The ways to decode a block of valid varints. Each stores whole vectors, and so may write up to
// decode_slack elements of junk after its values.
namespace tensorwire::simd::TENSORWIRE_ISA {

inline constexpr std::size_t decode_slack = 8;

/// A block of one-byte varints.
template <class T>
TENSORWIRE_INLINE void decode_single_bytes(const std::byte* block, std::byte* out) {
#pragma GCC unroll 16
  for (std::size_t i = 0; i < block_size; i += batch_size / sizeof(T)) {
    if constexpr (std::is_same_v<T, bool>) {
      store_batch(out + i, xsimd::min(load_batch(block + i), splat<U8, 1>()));
    } else if constexpr (sizeof(T) == 1) {
      store_batch(out + i, load_batch(block + i));
    } else {
      store_batch(out + i * sizeof(T), load_widened<T, std::uint8_t>(block + i));
    }
  }
}

// Bits 0 to 7 of the varint that would start at each byte. Bit 7 is the next byte's bit 0 if this
// byte continues, and 0 if not, so the continuation bit is its own mask.
TENSORWIRE_INLINE U8 first_value_bytes(const std::byte* in) {
  return load_batch(in) & (as<U8>(load_batch<U16>(in + 1) << 7) | splat<U8, 0x7f>());
}

// Bits 8 to 15, likewise: six from the second byte and two from the third.
TENSORWIRE_INLINE U8 second_value_bytes(const std::byte* in) {
  const auto continuing = [](const std::byte* at) { return as<U8>(load_batch<I8>(at) < I8(0)); };
  const U8 six = as<U8>(load_batch<U16>(in + 1) >> 1) & splat<U8, 0x3f>();
  const U8 two = as<U8>(load_batch<U16>(in + 2) << 6) & splat<U8, 0xc0>() & continuing(in + 1);
  return (six | two) & continuing(in);
}

/// Varints of any length to 8 bits: decodes at every byte, and keeps the results at the starts.
TENSORWIRE_INLINE void decode_to_bytes(const std::byte* block, std::uint64_t starts,
                                       std::byte* out) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < block_size; i += batch_size) {
    const U8 values = first_value_bytes(block + i);
#pragma GCC unroll 4
    for (std::size_t half = 0; half < 2 * lane_count; ++half) {
      const auto step = look_up(tables.keep_bytes[half % 2], starts, i + 8 * half);
      store_half_lane(out, shuffle_lane(lane_of(values, half / 2), load_lane(step.row)));
      out += step.ones;
    }
  }
}

/// Varints of any length to 16 bits, in the same way.
TENSORWIRE_INLINE void decode_to_words(const std::byte* block, std::uint64_t starts,
                                       std::byte* out) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < block_size; i += batch_size) {
    const U8 low = first_value_bytes(block + i);
    const U8 high = second_value_bytes(block + i);
#pragma GCC unroll 4
    for (std::size_t half = 0; half < 2 * lane_count; ++half) {
      const U8 values = half % 2 == 0 ? interleave_low(low, high) : interleave_high(low, high);
      const auto step = look_up(tables.keep_words, starts, i + 8 * half);
      store_lane(out, shuffle_lane(lane_of(values, half / 2), load_lane(step.row)));
      out += 2 * step.ones;
    }
  }
}

/// Varints of up to four bytes to 32 or 64 bits: a shuffle gives each its own element.
template <class T>
TENSORWIRE_INLINE void decode_short(const std::byte* block, std::uint64_t starts,
                                    std::uint64_t later_starts, std::byte* out) {
  const auto& table = tables.short_varints[sizeof(T) / 8];
#pragma GCC unroll 8
  for (std::size_t offset = 0; offset < block_size; offset += 8) {
    const auto step = look_up(table, starts, offset);
    const auto next = offset + 8 < block_size ? look_up(table, starts, offset + 8)
                                              : look_up(table, later_starts, 0);
    const U8 groups = load_every_lane(block + offset) & load_batch(next.row.keep_before);
#pragma GCC unroll 2
    for (std::size_t i = 0; i < 32; i += batch_size) {
      const U32 values = join_groups(shuffle(groups, load_batch(step.row.shuffle + i)));
      if constexpr (sizeof(T) == 4) {
        store_batch(out + i, values);
      } else {
        store_batch(out + i, as<U64>(values) & splat<U64, 0xffffffff>());
        store_batch(out + i + 32, as<U64>(values) >> 32);
      }
    }
    out += sizeof(T) * step.ones;
  }
}

// Each element holds a varint and whatever follows it. With the seven low bits of every byte set,
// adding 1 carries through the varint's bytes and stops at the top bit of its last:
//
//   bytes        ac 02 96 01
//   | 7f         ff 7f ff 7f
//   + 1          00 80 ff 7f    the result; all zero if the varint goes on past the element
//   groups       2c 02 00 00    bytes & 7f & ~result
template <class B>
TENSORWIRE_INLINE B bytes_past_end(B bytes) {
  return as<B>(as<U8>(bytes) | splat<U8, 0x7f>()) + splat<B, 1>();
}

template <class B>
TENSORWIRE_INLINE U32 join_first_varint(B bytes) {
  return join_groups(as<U8>(bytes) & splat<U8, 0x7f>() & ~as<U8>(bytes_past_end(bytes)));
}

/// Appends the position of each start to a list, and returns its new end. `base` has the block's
/// own position in each word, and is moved on to the next block's.
TENSORWIRE_INLINE std::uint16_t* list_starts(std::uint64_t starts, Lane& base,
                                             std::uint16_t* list) {
  const Lane eight = lane_of(splat<U16, 8>(), 0);
#pragma GCC unroll 8
  for (std::size_t offset = 0; offset < block_size; offset += 8) {
    const auto step = look_up(tables.start_positions, starts, offset);
    store_lane(reinterpret_cast<std::byte*>(list), add_words(base, load_lane(step.row)));
    list += step.ones;
    base = add_words(base, eight);
  }
  return list;
}

/// Whether each of `count` listed varints ends within ten bytes. The list holds where the last one
/// ends, and then a batch of zeros.
TENSORWIRE_INLINE bool listed_are_valid(const std::uint16_t* list, std::size_t count) {
  I16 longest(0);
  for (std::size_t i = 0; i < count; i += I16::size) {
    const auto* at = reinterpret_cast<const std::byte*>(list + i);
    longest = xsimd::max(longest, load_batch<I16>(at + sizeof *list) - load_batch<I16>(at));
  }
  return !xsimd::any(longest > splat<I16, 10>());
}

/// One batch of varints of any length, which start at the listed positions, to 32 or 64 bits.
template <class T, class Position>
TENSORWIRE_INLINE Batch<T> decode_listed(const std::byte* in, const Position* list) {
  const auto varint = [&](std::size_t index) {
    const std::size_t next_lane = (lane_count - 1) * lane_size / sizeof(T);
    return as<Batch<T>>(load_lanes(in + list[index], in + list[index + next_lane]));
  };
  if constexpr (sizeof(T) == 4) {
    const U64 front = as<U64>(interleave_low(varint(0), varint(1)));
    const U64 back = as<U64>(interleave_low(varint(2), varint(3)));
    const U32 head = as<U32>(interleave_low(front, back));
    const U32 fifth_byte = as<U32>(interleave_high(front, back));
    return join_first_varint(head) | ((fifth_byte << 28) & as<U32>(bytes_past_end(head) == U32(0)));
  } else {
    const U64 head = interleave_low(varint(0), varint(1));
    const U64 tail = interleave_high(varint(0), varint(1));
    // The ninth and tenth bytes give eight bits, as in first_value_bytes().
    const U64 top = (tail & ((tail >> 1) | splat<U64, 0x7f>())) << 56;
    return join_halves(join_first_varint(head)) | (top & as<U64>(bytes_past_end(head) == U64(0)));
  }
}

/// Two batches of listed varints to 64 bits, if each takes four bytes at most or is a negative
/// number from -2^28 up. Those all end alike, so only their first four bytes are joined.
TENSORWIRE_INLINE bool decode_small_signed(const std::byte* in, const std::uint16_t* list,
                                           std::byte* out) {
  const auto varint = [&](std::size_t index) {
    return as<U32>(load_lanes(in + list[index], in + list[index + 2 * (lane_count - 1)]));
  };
  const U32 first[] = {varint(0), varint(1)};
  const U32 second[] = {varint(U64::size), varint(U64::size + 1)};
  const U64 front = as<U64>(interleave_low(first[0], first[1]));
  const U64 back = as<U64>(interleave_low(second[0], second[1]));
  const U32 head = as<U32>(interleave_low(front, back));
  const U32 middle = as<U32>(interleave_high(front, back));
  const U32 tail = as<U32>(interleave_low(as<U64>(interleave_high(first[0], first[1])),
                                          as<U64>(interleave_high(second[0], second[1]))));
  const U32 is_long = as<U32>(bytes_past_end(head) == U32(0));
  if (!no_common_bits(is_long, ~middle | ((tail ^ splat<U32, 0x01ff>()) & splat<U32, 0xffff>())))
    return false;
  const U32 low = join_first_varint(head) | (is_long & splat<U32, 0xf0000000>());
  store_batch(out, interleave_low(low, is_long));
  store_batch(out + batch_size, interleave_high(low, is_long));
  return true;
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
