#pragma once

#include <cstddef>
#include <cstdint>

namespace tensorwire::simd {

struct ShortVarintRow {
  /// Gives each varint a 32-bit element. The last takes four bytes, as its end is not in the index.
  std::byte shuffle[32];
  /// For the step before, in each lane: clears continuation bits, and all from this step's first
  /// start on, which cuts that step's last varint to its length.
  std::byte keep_before[32];
};

struct alignas(64) PackingRow {
  std::byte shuffle[16];
  std::byte continuation[16];
  std::size_t size;
};

/// Four values take up to 40 bytes: 32, and a tail.
struct alignas(128) SignedPackingRow {
  std::byte shuffle[32];
  std::byte continuation[32];
  std::byte tail_shuffle[16];
  std::byte tail_continuation[16];
  std::size_t size;
};

/// The first 32 bytes of four varints.
struct alignas(64) SignedWordsRow {
  std::byte shuffle[32];
  std::byte added[32];
};

/// For two varints of one length in each lane.
struct alignas(32) EqualLengthRow {
  std::byte spread[16];        // to a 64-bit element each
  std::byte pack[16];          // and back
  std::byte continuation[16];  // of the elements
};

struct alignas(32) LengthRow {
  std::byte continuation[16];
  std::size_t size;
};

/// Byte shuffles and masks for the varint kernels. A shuffle index of 0x80 gives a zero byte, and
/// what a shuffle leaves after its values is junk.
struct alignas(128) VarintTables {
  // Decoding. The index has one bit for each of eight bytes, set where a varint starts.

  /// Moves the marked bytes of a lane's first [0] or second [1] half to the front.
  std::byte keep_bytes[2][256][8];
  /// Moves the marked 16-bit words to the front.
  std::byte keep_words[256][16];
  /// For varints of up to four bytes: [0] in order, and [1] in the order 0 4 1 5 2 6 3 7, which a
  /// mask and a shift widen to 64 bits.
  ShortVarintRow short_varints[2][256];
  /// The positions of the starts, as 16-bit numbers.
  std::byte start_positions[256][16];

  // Encoding.

  /// Closes the gaps among eight 16-bit elements. The index marks those that take both bytes.
  std::byte pack_two_byte[256][16];
  /// Closes the gaps among four 32-bit elements of up to three bytes. The index holds the two
  /// continuation bits of each.
  std::byte pack_three_byte[256][16];
  /// For four 16-bit elements. Two bits of the index each: 0 for one byte, 1 for two, 3 for ten.
  SignedWordsRow pack_signed_words[256];
  std::uint8_t signed_words_size[256];
  /// Closes the gaps among four 32-bit elements. The index holds each length less one, in two bits.
  PackingRow pack_four_byte[256];
  /// The same, where the fourth length stands for the ten bytes of a negative number.
  SignedPackingRow pack_small_signed[256];
  /// For 16 varints of five bytes, whose lane `i` of output comes from the four elements from
  /// number `3 * i` on. [0] takes their first four bytes, and [1] their fifth. The five lanes come
  /// twice.
  std::byte pack_five_byte[2][10][16];
  /// Copies the first byte of each 32-bit element to its other three.
  std::byte first_of_four[16];
  /// The top bits and the size of a 64-bit value's varint, by the value's count of leading zeros.
  LengthRow by_leading_zeros[65];
  std::size_t size_by_leading_zeros[65];

  // Both ways.

  /// By the length, up to eight.
  EqualLengthRow equal_lengths[9];
};

[[gnu::visibility("hidden")]] extern const VarintTables tables;

}  // namespace tensorwire::simd
