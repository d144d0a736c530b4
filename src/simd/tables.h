#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorwire::simd {

/// Byte shuffles and masks for the varint kernels. What a shuffle leaves after its values is junk.
struct alignas(64) VarintTables {
  // Decoding. The index has one bit for each of eight bytes, set where a varint starts.

  /// Moves the marked bytes of a lane's first [0] or second [1] half to the front.
  std::byte keep_bytes[2][256][8];
  /// Moves the marked 16-bit words to the front.
  std::byte keep_words[256][16];
  /// Puts the four bytes from each start in a 32-bit element.
  std::byte four_from_each[256][32];
  /// The same in the order 0 4 1 5 2 6 3 7, so that a mask and a shift widen them to 64 bits.
  std::byte four_from_each_paired[256][32];
  /// The positions of the starts, as 16-bit numbers.
  std::byte start_positions[256][16];

  // Encoding.

  /// Closes the gaps among eight 16-bit elements. The index marks those that take both bytes.
  std::byte pack_two_byte[256][16];
  /// Closes the gaps among four 32-bit elements. The index holds each length less one, in two bits.
  struct {
    std::byte shuffle[16];
    std::byte continuation[16];
  } pack_four_byte[256];
  std::uint8_t four_byte_size[256];
  /// Copies the first byte of each 32-bit element to its other three.
  std::byte first_of_four[16];
  /// The top bits and the size of a 64-bit value's varint, by the value's count of leading zeros.
  std::byte continuation_by_leading_zeros[65][16];
  std::size_t size_by_leading_zeros[65];
};

[[gnu::visibility("hidden")]] extern const VarintTables tables;

}  // namespace tensorwire::simd
