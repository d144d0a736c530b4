#pragma once

#include <type_traits>

#include "simd/generic/bytes.h"
#include "simd/generic/element_block.h"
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
TENSORWIRE_INLINE U16 spread_groups(U16 values) { return values + (values & U16(0x3f80)); }

/// The same for the low 28 bits.
TENSORWIRE_INLINE U16 spread_groups(U32 values) {
  return spread_groups(as<U16>(merge_halves(values, values << 2)) & U16(0x3fff));
}

/// The same for the low 56 bits.
TENSORWIRE_INLINE U16 spread_groups(U64 values) {
  return spread_groups(as<U32>(merge_halves(values, values << 4)));
}

TENSORWIRE_INLINE std::byte* encode_up_to_two_bytes(U16 values, std::byte* out) {
  const U16 is_long = as<U16>(as<I16>(values) > I16(0x7f));
  const U16 varints = spread_groups(values) | (is_long & U16(0x80));
  const std::uint64_t flags = word_flags(is_long);
#pragma GCC unroll 2
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    const std::size_t index = (flags >> (16 * lane)) & 0xff;
    store_lane(out, shuffle_lane(lane_of(varints, lane), load_lane(tables.pack_two_byte[index])));
    out += 8 + count_ones(index);
  }
  return out;
}

TENSORWIRE_INLINE std::byte* encode_up_to_four_bytes(U32 values, std::byte* out) {
  const auto above = [values](std::int32_t limit) { return as<U32>(as<I32>(values) > I32(limit)); };
  // The length less one is the number of limits passed: odd if their xor is set, and 2 or 3 if the
  // second is.
  const U32 odd = above(0x7f) ^ above(0x3fff) ^ above(0x1fffff);
  const std::uint64_t lengths = word_flags(as<U16>(merge_halves(odd, above(0x3fff))));
  const U16 groups = spread_groups(values);
#pragma GCC unroll 2
  for (std::size_t lane = 0; lane < lane_count; ++lane) {
    const std::size_t index = (lengths >> (16 * lane)) & 0xff;
    const auto& row = tables.pack_four_byte[index];
    const Lane packed = shuffle_lane(lane_of(groups, lane), load_lane(row.shuffle));
    store_lane(out, or_lanes(packed, load_lane(row.continuation)));
    out += tables.four_byte_size[index];
  }
  return out;
}

/// One batch of 64-bit values from element `index` on. Each gets a lane, and a store of its own.
template <class T>
TENSORWIRE_INLINE std::byte* encode_any_length(const std::byte* in, std::size_t index,
                                               std::byte* out) {
  const U64 values = load_as<std::uint64_t, T>(in, index);
  const U64 head = as<U64>(spread_groups(values));
  const U64 tail = as<U64>(spread_groups(as<U16>(values >> 56)));
#pragma GCC unroll 4
  for (std::size_t i = 0; i < U64::size; ++i) {
    const U64 groups = i % 2 == 0 ? interleave_low(head, tail) : interleave_high(head, tail);
    const auto& row = tables.by_leading_zeros[leading_zeros(scalar::wire_value<T>(in, index + i))];
    store_lane(
        out, or_lanes(lane_of(groups, i / 2), load_lane(reinterpret_cast<const std::byte*>(&row))));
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
  if (range.template fits<2>()) {
#pragma GCC unroll 2
    for (std::size_t i = 0; i < block_elements; i += U16::size) {
      out = encode_up_to_two_bytes(load_as<std::uint16_t, T>(block, i), out);
    }
  } else if (range.template fits<4>()) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < block_elements; i += U32::size) {
      out = encode_up_to_four_bytes(load_as<std::uint32_t, T>(block, i), out);
    }
  } else {
#pragma GCC unroll 2
    for (std::size_t i = 0; i < block_elements; i += U64::size)
      out = encode_any_length<T>(block, i, out);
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
