#pragma once

#include <type_traits>

#include "simd/generic/bytes.h"
#include "simd/generic/element_block.h"
#include "simd/generic/varint_size.h"
#include "simd/scalar/varint.h"
#include "simd/tables.h"

// Each encoder returns the end of its varints. It stores whole lanes, and so may write up to
// lane_size bytes of junk after them.
namespace tensorwire::simd::TENSORWIRE_ISA {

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

TENSORWIRE_INLINE std::byte* encode_up_to_four_bytes(U32 first, U32 second, std::byte* out) {
  const U16 groups[] = {spread_groups(first), spread_groups(second)};
  const std::uint64_t codes = length_codes(groups[0], groups[1]);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 2 * lane_count; ++i) {
    const std::size_t batch = i / lane_count;
    const std::size_t lane = i % lane_count;
    const PackingRow& row = look_up(tables.pack_four_byte, codes, 16 * lane + 8 * batch).row;
    const Lane packed = shuffle_lane(lane_of(groups[batch], lane), load_lane(row.shuffle));
    store_lane(out, or_lanes(packed, load_lane(row.continuation)));
    out += row.size;
  }
  return out;
}

/// Stores the two varints whose first eight bytes are in one lane of `heads`. From 32 bits or fewer
/// only a negative number's goes on, and always with the same two bytes.
TENSORWIRE_INLINE void store_with_negative_tail(U64 heads, std::size_t lane, const std::byte* sizes,
                                                std::size_t size_stride, std::byte*& out) {
  const U64 tail = splat<U64, 0x01ff>();
  store_lane(out, lane_of(interleave_low(heads, tail), lane));
  out += static_cast<std::size_t>(sizes[0]);
  store_lane(out, lane_of(interleave_high(heads, tail), lane));
  out += static_cast<std::size_t>(sizes[size_stride]);
}

// Keeps sizes in memory, where each costs a load. Extracting them from a register costs more.
template <class B>
TENSORWIRE_INLINE void store_sizes(std::byte (&sizes)[batch_size], B batch) {
  store_batch(sizes, batch);
  asm("" : "+m"(sizes));
}

// An int8 extended to 64 bits is the start of its own varint: -3 is fd ff ff ff ff ff ff ff.
TENSORWIRE_INLINE std::byte* encode_signed_bytes(const std::byte* block, std::byte* out) {
  std::byte sizes[batch_size];
  store_sizes(sizes, extra_bytes<std::int8_t, 1>(load_batch(block)) + splat<U8, 1>());
#pragma GCC unroll 16
  for (std::size_t i = 0; i < block_elements; i += U64::size) {
    const U64 heads = load_as<std::uint64_t, std::int8_t>(block, i);
#pragma GCC unroll 2
    for (std::size_t lane = 0; lane < lane_count; ++lane) {
      store_with_negative_tail(heads, lane, sizes + i + 2 * lane, 1, out);
    }
  }
  return out;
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
    store_with_negative_tail(as<U64>(interleave_low(front, back)), lane, lane_sizes, 4, out);
    store_with_negative_tail(as<U64>(interleave_high(front, back)), lane, lane_sizes + 8, 4, out);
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

template <class T>
TENSORWIRE_INLINE std::byte* encode_block(const std::byte* block, std::byte* out) {
  const BlockRange<T> range(block);
  if (range.template fits<1>()) {
    store_batch(out, load_as<std::uint8_t, T>(block, 0));
    return out + block_elements;
  }
  if constexpr (sizeof(T) >= 4) prefetch_stream<block_elements * sizeof(T)>(block);
  if constexpr (std::is_same_v<T, std::int8_t>) {
    prefetch_stream<6 * block_elements>(out);
    out = encode_signed_bytes(block, out);
  } else if (range.template fits<2>()) {
#pragma GCC unroll 2
    for (std::size_t i = 0; i < block_elements; i += U16::size) {
      out = encode_up_to_two_bytes(load_as<std::uint16_t, T>(block, i), out);
    }
  } else if (range.template fits<4>()) {
    prefetch_stream<4 * block_elements>(out);
#pragma GCC unroll 2
    for (std::size_t i = 0; i < block_elements; i += 2 * U32::size) {
      out = encode_up_to_four_bytes(load_as<std::uint32_t, T>(block, i),
                                    load_as<std::uint32_t, T>(block, i + U32::size), out);
    }
  } else if constexpr (sizeof(T) <= 4) {
    using Wide = std::conditional_t<std::is_signed_v<T>, std::int32_t, std::uint32_t>;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < block_elements; i += U32::size) {
      prefetch_stream<line_size>(out);
      out = encode_32_bits<Wide>(load_as<std::uint32_t, T>(block, i), out);
    }
  } else {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < block_elements; i += U64::size) {
      prefetch_stream<line_size>(out);
      out = encode_64_bits(block + i * sizeof(T), out);
    }
  }
  return out;
}

template <class T>
[[gnu::noinline]] std::size_t encode_blocks(const std::byte* in, std::size_t blocks,
                                            std::byte* out) {
  std::byte* end = out;
  for (; blocks != 0; --blocks, in += block_elements * sizeof(T)) end = encode_block<T>(in, end);
  return static_cast<std::size_t>(end - out);
}

/// Encodes up to two blocks by way of padded copies, and writes no junk.
template <class T>
std::size_t encode_padded(const std::byte* in, std::size_t count, std::byte* out) {
  alignas(batch_size) std::byte padded[2 * block_elements * sizeof(T)];
  alignas(batch_size) std::byte varints[2 * block_elements * scalar::max_varint_size + lane_size];
  const std::size_t blocks = (count + block_elements - 1) / block_elements;
  const std::size_t zeros = blocks * block_elements - count;
  if (zeros != 0) {
    std::byte* last_block = padded + (blocks - 1) * block_elements * sizeof(T);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < sizeof(T); ++i) store_batch(last_block + i * batch_size, U8(0));
    copy(in, count * sizeof(T), padded);
    in = padded;
  }
  const std::size_t size = encode_blocks<T>(in, blocks, varints) - zeros;
  copy(varints, size, out);
  return size;
}

template <class T>
std::size_t encode_varints(const std::byte* in, std::size_t count, std::byte* out,
                           std::size_t room) {
  // Up to here, padding a block costs more than it saves.
  constexpr std::size_t few_values = 4;
  if (count <= few_values) return scalar::encode_varints<T>(in, count, out, room);
  // Every value takes a byte, so lane_size values held back are room for the junk of the others.
  const std::size_t blocks = count < lane_size ? 0 : (count - lane_size) / block_elements;
  const std::size_t done = blocks * block_elements;
  const std::size_t size = blocks == 0 ? 0 : encode_blocks<T>(in, blocks, out);
  return size + encode_padded<T>(in + done * sizeof(T), count - done, out + size);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
