#pragma once

#include <type_traits>

#include "simd/generic/bytes.h"
#include "simd/generic/element_block.h"
#include "simd/generic/varint_encode_steps.h"
#include "simd/scalar/varint.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

/// As many elements as a U32 holds, of any value.
template <class T>
TENSORWIRE_INLINE std::byte* encode_any(const std::byte* in, std::size_t index, std::byte* out) {
  if constexpr (sizeof(T) <= 2) {
    return encode_in_fours<T, std::is_signed_v<T>, 1>(in, index, out);
  } else if constexpr (sizeof(T) == 4) {
    return encode_32_bits<T>(load_as<std::uint32_t, T>(in, index), out);
  } else {
    const std::byte* const values = in + index * sizeof(T);
    return encode_64_bits(values + batch_size, encode_64_bits(values, out));
  }
}

template <class T, bool Signed>
TENSORWIRE_INLINE std::byte* encode_block_in_fours(const std::byte* block, std::byte* out) {
  prefetch_stream<(Signed ? 6 : 4) * block_elements>(out);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < block_elements; i += 2 * U32::size)
    out = encode_in_fours<T, Signed>(block, i, out);
  return out;
}

template <class T>
TENSORWIRE_INLINE std::byte* encode_block_of_signed_words(const std::byte* block, std::byte* out) {
  prefetch_stream<6 * block_elements>(out);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < block_elements; i += U16::size) {
    if constexpr (sizeof(T) <= 2) {
      out = encode_signed_words(load_as<std::uint16_t, T>(block, i), out);
    } else {
      using Bits = std::make_unsigned_t<T>;
      out = encode_signed_words(
          load_narrowed<std::uint16_t, Bits, std::uint16_t>(block + i * sizeof(T)), out);
    }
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
  if constexpr (std::is_same_v<T, std::int8_t>) return encode_block_of_signed_words<T>(block, out);
  if (range.template fits<2>()) {
#pragma GCC unroll 2
    for (std::size_t i = 0; i < block_elements; i += U16::size) {
      out = encode_up_to_two_bytes(load_as<std::uint16_t, T>(block, i), out);
    }
    return out;
  }
  if (range.template fits_bits<16>()) {
    prefetch_stream<3 * block_elements>(out);
#pragma GCC unroll 2
    for (std::size_t i = 0; i < block_elements; i += U16::size) {
      out = encode_up_to_three_bytes(load_as<std::uint16_t, T>(block, i), out);
    }
    return out;
  }
  if (range.template fits<4>()) return encode_block_in_fours<T, false>(block, out);
  if (is_small_signed<T>(block)) {
    return is_within<T, 14>(block) ? encode_block_of_signed_words<T>(block, out)
                                   : encode_block_in_fours<T, true>(block, out);
  }
  if constexpr (sizeof(T) == 4) {
    if (range.all_take_five_bytes(block)) {
      prefetch_stream<5 * block_elements>(out);
      return encode_five_bytes(block, out);
    }
  }
  if constexpr (sizeof(T) == 8) {
    if (const std::size_t length = range.equal_length(block); length != 0) {
      prefetch_stream<8 * block_elements>(out);
      return encode_equal_lengths(block, length, out);
    }
  }
#pragma GCC unroll 2
  for (std::size_t i = 0; i < block_elements; i += U32::size) {
    prefetch_stream<sizeof(T) == 8 ? 2 * line_size : line_size>(out);
    out = encode_any<T>(block, i, out);
  }
  return out;
}

template <class T>
[[gnu::noinline]] std::byte* encode_blocks(const std::byte* in, std::size_t blocks,
                                           std::byte* out) {
  for (; blocks != 0; --blocks, in += block_elements * sizeof(T)) out = encode_block<T>(in, out);
  return out;
}

/// `out` has varints_room(count) bytes.
template <class T>
TENSORWIRE_INLINE std::byte* encode_with_room(const std::byte* in, std::size_t count,
                                              std::byte* out) {
  // Up to here, padding a step costs more than it saves.
  constexpr std::size_t few_values = 2;
  constexpr std::size_t step_size = U32::size * sizeof(T);
  if (count >= block_elements) out = encode_blocks<T>(in, count / block_elements, out);
  in += count / block_elements * block_elements * sizeof(T);
  count %= block_elements;
  alignas(batch_size) std::byte padded[2 * batch_size];
  while (count > few_values) {
    const std::size_t zeros = U32::size - smaller(count, U32::size);
    if (zeros != 0) {
      store_batch(padded, U8(0));
      store_batch(padded + batch_size, U8(0));
      copy_short(in, count * sizeof(T), padded);
      in = padded;
    }
    bool is_short = false;
    if constexpr (sizeof(T) >= 4) is_short = BlockRange<T, sizeof(T) / 4>(in).template fits<4>();
    out = (is_short ? encode_in_fours<T, false, 1>(in, 0, out) : encode_any<T>(in, 0, out)) - zeros;
    in += step_size;
    count -= U32::size - zeros;
  }
  return out + scalar::encode_varints<T>(in, count, out, 0);
}

// Every value takes a byte, so those held back are room for the junk of the others.
template <class T>
[[gnu::noinline]] std::size_t encode_without_junk(const std::byte* in, std::size_t count,
                                                  std::byte* out) {
  const std::size_t blocks = count < encode_slack ? 0 : (count - encode_slack) / block_elements;
  const std::size_t done = blocks * block_elements;
  std::byte* const end = blocks == 0 ? out : encode_blocks<T>(in, blocks, out);
  alignas(batch_size) std::byte rest[varints_room(encode_slack + block_elements)];
  const auto size = static_cast<std::size_t>(
      encode_with_room<T>(in + done * sizeof(T), count - done, rest) - rest);
  copy(rest, size, end);
  return static_cast<std::size_t>(end - out) + size;
}

template <class T>
std::size_t encode_varints(const std::byte* in, std::size_t count, std::byte* out,
                           std::size_t room) {
  if (room < varints_room(count)) return encode_without_junk<T>(in, count, out);
  return static_cast<std::size_t>(encode_with_room<T>(in, count, out) - out);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
