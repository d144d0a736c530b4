#pragma once

#include "simd/generic/isa.h"
#include "simd/kernels.h"
#include "simd/scalar/varint.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

/// Varints are read in blocks. One belongs to the block in which it starts, and may end in the
/// lookahead. Blocks lie at fixed steps, so none waits for the one before it.
inline constexpr std::size_t block_size = 64;
inline constexpr std::size_t lookahead = lane_size;

/// One bit for each byte of a block, set if another byte of the same varint follows.
TENSORWIRE_INLINE std::uint64_t continuation_bits(const std::byte* block) {
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < block_size; i += batch_size)
    bits |= top_bits(load_batch(block + i)) << i;
  return bits;
}

// A varint starts after each byte that does not continue:
//
//   bytes      96 01 05 ac 02
//   continues   1  0  0  1  0
//   starts      1  0  1  1  0    ->  150, 5, 300
TENSORWIRE_INLINE std::uint64_t start_bits(std::uint64_t continues, std::uint64_t previous_block) {
  return ~((continues << 1) | (previous_block >> 63));
}

/// The same as continuation_bits, for the lookahead after a block.
TENSORWIRE_INLINE std::uint64_t lookahead_bits(const std::byte* block) {
  return lane_top_bits(load_lane(block + block_size));
}

/// Tells how long the varints of a block are, from its runs of continuation bits.
class BlockLengths {
 public:
  TENSORWIRE_INLINE BlockLengths(const std::byte* block, std::uint64_t continues)
      : runs_of_two_(continues & (continues >> 1)),
        runs_of_four_(runs_of_two_ & (runs_of_two_ >> 2)),
        run_over_end_(leading_zeros(~continues) + trailing_zeros(~lookahead_bits(block))) {}

  [[nodiscard]] bool at_most_four() const { return runs_of_four_ == 0 && run_over_end_ < 4; }

  [[nodiscard]] bool at_most_ten() const {
    return (runs_of_four_ & (runs_of_four_ >> 4) & (runs_of_two_ >> 8)) == 0 && run_over_end_ < 10;
  }

 private:
  std::uint64_t runs_of_two_;
  std::uint64_t runs_of_four_;
  std::size_t run_over_end_;
};

/// The first start at or after `position`, which is in or just after a valid varint.
TENSORWIRE_INLINE std::size_t next_start(const std::byte* in, std::size_t position) {
  if (position == 0) return 0;
  return position + trailing_zeros(~lane_top_bits(load_lane(in + position - 1)));
}

/// The bytes of `size` that are in whole blocks with their lookahead.
TENSORWIRE_INLINE std::size_t whole_blocks(std::size_t size) {
  return size < lookahead ? 0 : (size - lookahead) / block_size * block_size;
}

inline Progress count_varints(const std::byte* in, std::size_t size) {
  const std::size_t end = whole_blocks(size);
  std::size_t position = 0;
  std::size_t values = 0;
  for (std::uint64_t previous = 0; position < end; position += block_size) {
    const std::uint64_t continues = continuation_bits(in + position);
    if (!BlockLengths(in + position, continues).at_most_ten()) break;
    values += count_ones(start_bits(continues, previous));
    previous = continues;
  }
  position = next_start(in, position);
  const Progress rest = scalar::count_varints(in + position, size - position);
  return {position + rest.bytes, values + rest.values};
}

// One byte of a varint, the deciding byte, holds the top bit of the type. A number fits if it ends
// before that byte, or ends there with no higher bit, or has ones from that bit up to bit 63:
//
//   8 bits   ff 01                            255
//            80 ff ff ff ff ff ff ff ff 01    -128
//
// Windows of 64 bytes lie 55 apart, so each varint that starts in a step ends in its window. A
// window that has any other spelling is left to the scalar kernel.
inline std::size_t find_wide_varint(const std::byte* in, std::size_t size, unsigned bits) {
  constexpr std::size_t step = block_size - 9;
  const unsigned deciding = bits / 7;
  const U8 high_bits(static_cast<std::uint8_t>(0xff << bits % 7));
  const U8 below_sign(static_cast<std::uint8_t>((1 << (bits % 7 - 1)) - 1));
  std::size_t at = 0;
  for (std::uint64_t inside = 0; size - at >= block_size; at += step) {
    const auto bytes_where = [&](auto test) {
      std::uint64_t found = 0;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < block_size; i += batch_size) {
        found |= top_bits(as<U8>(test(load_batch(in + at + i)))) << i;
      }
      return found;
    };
    const std::uint64_t continues = continuation_bits(in + at);
    const std::uint64_t starts = ~(continues << 1 | inside) & ((std::uint64_t{1} << step) - 1);
    inside = continues >> (step - 1) & 1;
    std::uint64_t suspects = starts;
    if (deciding >= 1) suspects &= continues;
    if (deciding >= 2) suspects &= continues >> 1;
    if (deciding >= 4) suspects &= continues >> 2 & continues >> 3;
    if (suspects == 0) continue;
    suspects &= ~bytes_where([&](U8 bytes) { return (bytes & high_bits) == U8(0); }) >> deciding;
    if (suspects == 0) continue;
    const std::uint64_t signs =
        bytes_where([&](U8 bytes) { return (bytes | below_sign) == U8(0xff); });
    const std::uint64_t ones = bytes_where([](U8 bytes) { return bytes == U8(0xff); });
    const std::uint64_t last = bytes_where([](U8 bytes) { return bytes == U8(1); });
    // From the byte after the deciding one, a carry runs through the ones to the tenth byte.
    const std::uint64_t run_starts = suspects << (deciding + 1);
    const std::uint64_t run_ends = (ones + run_starts) & ~ones;
    if ((suspects & ~(signs >> deciding & last >> 9)) == 0 && run_ends == suspects << 9) continue;
    const std::size_t first = at + trailing_zeros(starts);
    const std::size_t length = at + block_size - first;
    const std::size_t wide = scalar::find_wide_varint(in + first, length, bits);
    if (wide != length) return first + wide;
  }
  while (at != 0 && at != size && static_cast<unsigned>(in[at - 1]) >= 0x80) ++at;
  return at + scalar::find_wide_varint(in + at, size - at, bits);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
