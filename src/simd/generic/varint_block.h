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

}  // namespace tensorwire::simd::TENSORWIRE_ISA
