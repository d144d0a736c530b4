#pragma once

#include "simd/generic/isa.h"
#include "simd/generic/varint_block.h"
#include "simd/unaligned.h"

// For a short list, a padded copy costs more than the values: the loads have to wait for its
// stores. Here a load that would pass the end of the input starts earlier instead, and is shifted.
namespace tensorwire::simd::TENSORWIRE_ISA {

/// As continuation_bits, for 8 to 64 bytes.
TENSORWIRE_INLINE std::uint64_t few_continuation_bits(const std::byte* in, std::size_t size) {
  if (size < lane_size) {
    const auto eight_bits = [&](std::size_t at) {
      return (load<std::uint64_t>(in + at) & 0x8080808080808080) * 0x0002040810204081 >> 56 << at;
    };
    return eight_bits(0) | eight_bits(size - 8);
  }
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < block_size; i += lane_size) {
    const std::size_t at = smaller(i, size - lane_size);
    bits |= lane_top_bits(load_lane(in + at)) << at;
  }
  return bits;
}

/// The number in the groups of seven bits of a word's first `Size` bytes: 4 or 8.
template <std::size_t Size>
TENSORWIRE_INLINE std::uint64_t join_word(std::uint64_t bytes) {
  constexpr std::uint64_t used = ~std::uint64_t{0} >> (64 - 8 * Size);
  bytes = (bytes & (0x007f007f007f007f & used)) | (bytes >> 1 & (0x3f803f803f803f80 & used));
  bytes = (bytes & (0x00003fff00003fff & used)) | (bytes >> 2 & (0x0fffc0000fffc000 & used));
  return Size == 4 ? bytes : (bytes & 0x0fffffff) | bytes >> 32 << 28;
}

/// Decodes all of 8 to 64 bytes and returns the count, or 0 if they are for another method.
template <class T, bool Fitting>
TENSORWIRE_INLINE std::size_t decode_few(const std::byte* in, std::size_t size, std::byte* out,
                                         std::size_t capacity) {
  constexpr std::size_t most_values = 12;
  const std::uint64_t continues = few_continuation_bits(in, size);
  if (continues == 0 && size <= capacity) {
    for (std::size_t next = 0; next < size; next += 8) {
      const std::size_t first = smaller(next, size - 8);
      T values[8];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i) values[i] = static_cast<T>(in[first + i]);
      __builtin_memcpy(out + first * sizeof(T), values, sizeof values);
    }
    return size;
  }
  std::uint64_t ends = ~continues & ~std::uint64_t{0} >> (block_size - size);
  const std::size_t count = count_ones(ends);
  const std::uint64_t two = continues & continues >> 1;
  const std::uint64_t four = two & two >> 2;
  // What T needs must lie in a varint's first eight bytes.
  const std::uint64_t too_long = four & four >> 4 & four >> (sizeof(T) == 8 ? 4 : 6);
  if (count > smaller(capacity, most_values) || too_long != 0 || ends >> (size - 1) == 0) return 0;
  bool all_fit = true;
  std::uint64_t all_bits = 0;
  for (std::size_t start = 0; ends != 0; ends &= ends - 1, out += sizeof(T)) {
    const std::size_t at = smaller(start, size - 8);
    const std::uint64_t word = load<std::uint64_t>(in + at) >> 8 * (start - at);
    const std::uint64_t last_bytes = ~word & 0x8080808080808080;
    const std::uint64_t own = word & (last_bytes ^ (last_bytes - 1));
    const std::uint64_t value = join_word<sizeof(T) <= 2 ? 4 : 8>(own);
    if constexpr (Fitting) {
      // Only a varint of five bytes or more can be negative.
      if (four == 0) {
        all_bits |= value;
      } else {
        all_fit &= scalar::int32_fits<T>(value | own >> 32 << 28);
      }
    }
    store(out, static_cast<T>(value));
    start = trailing_zeros(ends) + 1;
  }
  return all_fit && all_bits == static_cast<T>(all_bits) ? count : 0;
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
