#pragma once

#include <type_traits>

#include "simd/generic/element_block.h"
#include "simd/generic/varint_size.h"
#include "simd/scalar/varint.h"
#include "simd/tables.h"

// Each encoder returns the end of its varints. It stores whole vectors, and so may write up to
// encode_slack bytes of junk after them.
namespace tensorwire::simd::TENSORWIRE_ISA {

inline constexpr std::size_t encode_slack = 36;

// Gives each group of seven bits its own byte. Adding the upper group to itself moves it up a bit:
//
//   300       00000001 00101100
//   + upper   00000001 00000000
//   =         00000010 00101100    ->  2c 02
TENSORWIRE_INLINE U16 spread_groups(U16 values) { return values + (values & splat<U16, 0x3f80>()); }

/// The same for the low 28 bits.
TENSORWIRE_INLINE U16 spread_groups(U32 values) {
  return spread_groups(as<U16>(merge_halves(values, values << 2)) & splat<U16, 0x3fff>());
}

/// The same for the low 56 bits.
TENSORWIRE_INLINE U16 spread_groups(U64 values) {
  return spread_groups(as<U32>(merge_halves(values, values << 4)));
}

TENSORWIRE_INLINE std::byte* encode_up_to_two_bytes(U16 values, std::byte* out) {
  const U16 is_long = as<U16>(as<I16>(values) > splat<I16, 0x7f>());
  const U16 varints = spread_groups(values) | (is_long & splat<U16, 0x80>());
  const std::uint64_t flags = word_flags(is_long);
#pragma GCC unroll 2
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    const auto packing = look_up(tables.pack_two_byte, flags, 16 * lane);
    store_lane(out, shuffle_lane(lane_of(varints, lane), load_lane(packing.row)));
    out += 8 + packing.ones;
  }
  return out;
}

/// Any 16 bits. The first two bytes of each varint are made in words, and the third is put beside
/// them.
TENSORWIRE_INLINE std::byte* encode_up_to_three_bytes(U16 values, std::byte* out) {
  // Each sum has its top bit set if the varint goes on past that byte.
  const U16 continues = ((xsimd::sadd(values, U16(0x7f80)) >> 8) & U16(0x80)) |
                        (xsimd::sadd(values, U16(0x4000)) & U16(0x8000));
  const U16 front = spread_groups(values & U16(0x3fff)) | continues;
  const U16 slots[] = {interleave_low(front, values >> 14), interleave_high(front, values >> 14)};
  const std::uint64_t flags = top_bits(as<U8>(continues));
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 2 * lane_count; ++i) {
    const auto packing = look_up(tables.pack_three_byte, flags, 8 * i);
    store_lane(out, shuffle_lane(lane_of(slots[i % 2], i / 2), load_lane(packing.row)));
    out += 4 + packing.ones;
  }
  return out;
}

/// From -2^14 to below 2^14. Four of these pass 32 bytes only if all are negative, and then always
/// end in the same eight.
TENSORWIRE_INLINE std::byte* encode_signed_words(U16 values, std::byte* out) {
  const U16 groups = spread_groups(values & U16(0x3fff));
  const U8 fours[] = {as<U8>(groups), as<U8>(interleave_high(as<U64>(groups), as<U64>(groups)))};
  const U16 is_long = (xsimd::sadd(values, U16(0x7f80)) >> 8);
  const std::uint64_t codes = top_bits(as<U8>(is_long | (values & U16(0x8000))));
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 2 * lane_count; ++i) {
    const std::size_t index = codes >> 8 * i & 0xff;
    const SignedWordsRow& row = tables.pack_signed_words[index];
    const U8 four = repeat_lane(fours[i % 2], i / 2);
#pragma GCC unroll 2
    for (std::size_t at = 0; at < sizeof row.shuffle; at += batch_size) {
      store_batch(out + at,
                  shuffle(four, load_batch(row.shuffle + at)) | load_batch(row.added + at));
    }
    store<std::uint64_t>(out + sizeof row.shuffle, 0x01ffffffffffffff);
    out += tables.signed_words_size[index];
  }
  return out;
}

// The length less one of each 32-bit element's varint, in two bits. Each half of an element is
// first packed to a byte: ff if its upper group is in use, else 01 if its lower is, else 00. A
// signed minimum and a saturating sum then turn those two bytes' top bits into the length:
//
//   length      1      2      3       4
//   packed   00 0x  00 ff  01 xx   ff xx
//   min      00 0x  00 ff  01 0x   ff xx    with 01 01
//   sum      7f 0x  7f ff  80 0x   ff ff    with 7f 00
//
// Each lane gives eight bits for `first`, then eight for `second`.
TENSORWIRE_INLINE std::uint64_t length_codes(U16 first, U16 second) {
  const U8 one = splat<U8, 1>();
  const U8 packed = pack_saturated(as<I16>(xsimd::min(as<U8>(first), one)),
                                   as<I16>(xsimd::min(as<U8>(second), one)));
  return top_bits(as<U8>(
      xsimd::sadd(as<U16>(xsimd::min(as<I16>(packed), as<I16>(one))), splat<U16, 0x7f00>())));
}

// Four values share their stores. On Zen 3, one that crosses a multiple of 32 takes five cycles.
TENSORWIRE_INLINE std::byte* pack_small_signed(U8 groups, const SignedPackingRow& row,
                                               std::byte* out) {
#pragma GCC unroll 2
  for (std::size_t i = 0; i < sizeof row.shuffle; i += batch_size) {
    store_batch(out + i,
                shuffle(groups, load_batch(row.shuffle + i)) | load_batch(row.continuation + i));
  }
  const Lane tail = shuffle_lane(lane_of(groups, 0), load_lane(row.tail_shuffle));
  store_half_lane(out + sizeof row.shuffle, or_lanes(tail, load_lane(row.tail_continuation)));
  return out + row.size;
}

/// One or two batches of values below 2^28, or if `Signed`, from -2^21 to below 2^21.
template <class T, bool Signed, std::size_t Batches = 2>
TENSORWIRE_INLINE std::byte* encode_in_fours(const std::byte* in, std::size_t index,
                                             std::byte* out) {
  const U16 groups[] = {
      spread_groups(load_as<std::uint32_t, T>(in, index)),
      spread_groups(load_as<std::uint32_t, T>(in, index + (Batches - 1) * U32::size))};
  const std::uint64_t codes = length_codes(groups[0], groups[1]);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Batches * lane_count; ++i) {
    const std::size_t batch = i / lane_count;
    const std::size_t lane = i % lane_count;
    const std::size_t code = 16 * lane + 8 * batch;
    if constexpr (Signed) {
      out = pack_small_signed(repeat_lane(as<U8>(groups[batch]), lane),
                              look_up(tables.pack_small_signed, codes, code).row, out);
    } else {
      const PackingRow& row = look_up(tables.pack_four_byte, codes, code).row;
      const Lane packed = shuffle_lane(lane_of(groups[batch], lane), load_lane(row.shuffle));
      store_lane(out, or_lanes(packed, load_lane(row.continuation)));
      out += row.size;
    }
  }
  return out;
}

/// A block of 64-bit values whose varints all have this length.
TENSORWIRE_INLINE std::byte* encode_equal_lengths(const std::byte* block, std::size_t length,
                                                  std::byte* out) {
  const U8 pack = load_every_lane(tables.equal_lengths[length].pack);
  const U8 continuation = load_every_lane(tables.equal_lengths[length].continuation);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < 8; ++i) {
    const U8 varints = shuffle(
        as<U8>(spread_groups(load_batch<U64>(block + i * batch_size))) | continuation, pack);
#pragma GCC unroll 2
    for (std::size_t lane = 0; lane < lane_count; ++lane, out += 2 * length)
      store_lane(out, lane_of(varints, lane));
  }
  return out;
}

/// A block of 32-bit values whose varints all take five bytes, so that every store is full.
TENSORWIRE_INLINE std::byte* encode_five_bytes(const std::byte* block, std::byte* out) {
  constexpr std::size_t lanes = 5 * block_elements / lane_size;
  const auto source = [&](std::size_t lane) { return block + 4 * (lane * lane_size / 5); };
#pragma GCC unroll 5
  for (std::size_t lane = 0; lane < lanes; lane += lane_count) {
    const U32 values = as<U32>(load_lanes(source(lane), source(lane + 1)));
    const U8 front = as<U8>(spread_groups(values)) | splat<U8, 0x80>();
    store_batch(out + lane * lane_size,
                shuffle(front, load_batch(tables.pack_five_byte[0][lane])) |
                    shuffle(as<U8>(values >> 28), load_batch(tables.pack_five_byte[1][lane])));
  }
  return out + lanes * lane_size;
}

/// Stores the two varints whose first eight bytes are in one lane of `heads`. From 32 bits or fewer
/// only a negative number's goes on, and always with the same two bytes.
TENSORWIRE_INLINE void store_with_negative_tail(U64 heads, std::size_t lane, const std::byte* sizes,
                                                std::byte*& out) {
  const U64 tail = splat<U64, 0x01ff>();
  store_lane(out, lane_of(interleave_low(heads, tail), lane));
  out += static_cast<std::size_t>(sizes[0]);
  store_lane(out, lane_of(interleave_high(heads, tail), lane));
  out += static_cast<std::size_t>(sizes[4]);
}

// Keeps sizes in memory, where each costs a load. Extracting them from a register costs more.
template <class B>
TENSORWIRE_INLINE void store_sizes(std::byte (&sizes)[batch_size], B batch) {
  store_batch(sizes, batch);
  asm("" : "+m"(sizes));
}

// After four bytes, the top four bits are left. Shifted down with their sign, they are the next
// four bytes of the varint as they stand: a negative number's have every other bit set.
template <class T>
TENSORWIRE_INLINE std::byte* encode_32_bits(U32 values, std::byte* out) {
  const U32 extra = extra_bytes<T, 5>(values);
  std::byte sizes[batch_size];
  store_sizes(sizes, extra + splat<U32, 1>());
  // Byte i continues if extra is more than i.
  const I8 extra_in_each_byte =
      as<I8>(shuffle(as<U8>(extra), load_every_lane(tables.first_of_four)));
  const U32 continues =
      as<U32>(extra_in_each_byte > as<I8>(splat<U32, 0x03020100>())) & splat<U32, 0x80808080>();
  const U32 front = as<U32>(spread_groups(values)) | continues;
  const U32 back = as<U32>(as<Batch<T>>(values) >> 28);
#pragma GCC unroll 2
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    const std::byte* lane_sizes = sizes + lane * lane_size;
    store_with_negative_tail(as<U64>(interleave_low(front, back)), lane, lane_sizes, out);
    store_with_negative_tail(as<U64>(interleave_high(front, back)), lane, lane_sizes + 8, out);
  }
  return out;
}

/// One batch of 64-bit values. Each gets a lane, and a store of its own.
TENSORWIRE_INLINE std::byte* encode_64_bits(const std::byte* in, std::byte* out) {
  const U64 values = load_batch<U64>(in);
  const U64 head = as<U64>(spread_groups(values));
  const U64 tail = as<U64>(spread_groups(as<U16>(values >> 56)));
#pragma GCC unroll 4
  for (std::size_t i = 0; i < U64::size; ++i) {
    const U64 groups = i % 2 == 0 ? interleave_low(head, tail) : interleave_high(head, tail);
    const LengthRow& row =
        tables.by_leading_zeros[leading_zeros(scalar::wire_value<std::uint64_t>(in, i))];
    store_lane(out, or_lanes(lane_of(groups, i / 2), load_lane(row.continuation)));
    out += row.size;
  }
  return out;
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
