#include "simd/tables.h"

#include <bit>

namespace tensorwire::simd {
namespace {

constexpr std::byte top_bit{0x80};

constexpr std::byte byte_of(std::size_t value) { return static_cast<std::byte>(value); }

constexpr void add_decoding_row(VarintTables& made, std::size_t starts) {
  std::size_t value = 0;
  for (std::size_t position = 0; position < 8; ++position) {
    if (((starts >> position) & 1) == 0) continue;
    made.keep_bytes[0][starts][value] = byte_of(position);
    made.keep_bytes[1][starts][value] = byte_of(position + 8);
    made.start_positions[starts][2 * value] = byte_of(position);
    for (std::size_t i = 0; i < 2; ++i) {
      made.keep_words[starts][2 * value + i] = byte_of(2 * position + i);
    }
    ++value;
  }
}

constexpr void add_short_varint_rows(VarintTables& made, std::size_t starts) {
  ShortVarintRow& in_order = made.short_varints[0][starts];
  ShortVarintRow& paired = made.short_varints[1][starts];
  std::size_t value = 0;
  for (std::size_t position = 0; position < 8; ++position) {
    if (((starts >> position) & 1) == 0) continue;
    const auto length = 1 + static_cast<std::size_t>(std::countr_zero(starts >> (position + 1)));
    for (std::size_t i = 0; i < 4; ++i) {
      const std::byte source = i < length ? byte_of(position + i) : top_bit;
      in_order.shuffle[4 * value + i] = source;
      paired.shuffle[4 * (value % 4 * 2 + value / 4) + i] = source;
    }
    ++value;
  }
  const auto kept = 8 + static_cast<std::size_t>(std::countr_zero(starts));
  for (std::size_t i = 0; i < 32; ++i) {
    in_order.keep_before[i] = paired.keep_before[i] = byte_of(i % 16 < kept ? 0x7f : 0);
  }
}

constexpr void add_two_byte_row(VarintTables& made, std::size_t index) {
  std::size_t size = 0;
  for (std::size_t value = 0; value < 8; ++value) {
    made.pack_two_byte[index][size++] = byte_of(2 * value);
    if (((index >> value) & 1) != 0) made.pack_two_byte[index][size++] = byte_of(2 * value + 1);
  }
}

constexpr void add_four_byte_row(VarintTables& made, std::size_t index) {
  std::size_t size = 0;
  for (std::size_t value = 0; value < 4; ++value) {
    const std::size_t last = (index >> (2 * value)) & 3;
    for (std::size_t i = 0; i <= last; ++i, ++size) {
      made.pack_four_byte[index].shuffle[size] = byte_of(4 * value + i);
      if (i != last) made.pack_four_byte[index].continuation[size] = top_bit;
    }
  }
  made.pack_four_byte[index].size = size;
}

// From its fourth byte on, every such negative number is the same.
constexpr void add_small_signed_row(VarintTables& made, std::size_t index) {
  SignedPackingRow& row = made.pack_small_signed[index];
  const auto add = [&](std::byte source, std::byte added) {
    (row.size < 32 ? row.shuffle[row.size] : row.tail_shuffle[row.size - 32]) = source;
    (row.size < 32 ? row.continuation[row.size] : row.tail_continuation[row.size - 32]) = added;
    ++row.size;
  };
  for (std::size_t value = 0; value < 4; ++value) {
    const std::size_t code = (index >> (2 * value)) & 3;
    for (std::size_t i = 0; i < code; ++i) add(byte_of(4 * value + i), top_bit);
    if (code < 3) {
      add(byte_of(4 * value + code), byte_of(0));
    } else {
      for (std::size_t i = 3; i < 10; ++i) add(top_bit, byte_of(i < 9 ? 0xff : 1));
    }
  }
}

constexpr void add_word_rows(VarintTables& made, std::size_t index) {
  SignedWordsRow& row = made.pack_signed_words[index];
  std::size_t unsigned_size = 0;
  std::size_t size = 0;
  for (std::size_t value = 0; value < 4; ++value) {
    const std::size_t code = index >> 2 * value & 3;
    for (std::size_t i = 0; i <= static_cast<std::size_t>(std::popcount(code)); ++i) {
      made.pack_three_byte[index][unsigned_size++] = byte_of(4 * value + i);
    }
    const std::size_t length = code < 2 ? code + 1 : 10;
    for (std::size_t i = 0; i < length && size + i < 32; ++i) {
      row.shuffle[size + i] = i < 2 ? byte_of(2 * value + i) : top_bit;
      row.added[size + i] = byte_of(i == 9 ? 1 : i >= 2 ? 0xff : i + 1 < length ? 0x80 : 0);
    }
    size += length;
  }
  made.signed_words_size[index] = static_cast<std::uint8_t>(size);
}

constexpr void add_equal_length_row(VarintTables& made, std::size_t length) {
  EqualLengthRow& row = made.equal_lengths[length];
  for (std::size_t i = 0; i < 16; ++i) {
    row.spread[i] = i % 8 < length ? byte_of(i / 8 * length + i % 8) : top_bit;
    row.pack[i] = i < 2 * length ? byte_of(i / length * 8 + i % length) : top_bit;
    if (i % 8 + 1 < length) row.continuation[i] = top_bit;
  }
}

constexpr void add_leading_zeros_row(VarintTables& made, std::size_t zeros) {
  const std::size_t size = zeros == 64 ? 1 : (64 - zeros + 6) / 7;
  for (std::size_t i = 0; i + 1 < size; ++i) made.by_leading_zeros[zeros].continuation[i] = top_bit;

  made.size_by_leading_zeros[zeros] = made.by_leading_zeros[zeros].size = size;
}

constexpr VarintTables make_tables() {
  VarintTables made{};
  for (std::size_t index = 0; index < 256; ++index) {
    add_decoding_row(made, index);
    add_short_varint_rows(made, index);
    add_two_byte_row(made, index);
    add_four_byte_row(made, index);
    add_small_signed_row(made, index);
    add_word_rows(made, index);
  }
  for (std::size_t length = 1; length <= 8; ++length) add_equal_length_row(made, length);
  for (std::size_t zeros = 0; zeros <= 64; ++zeros) add_leading_zeros_row(made, zeros);
  for (std::size_t i = 0; i < 160; ++i) {
    const std::size_t element = 4 * (i / 5 - i / 16 * 16 / 5);
    made.pack_five_byte[0][i / 16][i % 16] = i % 5 < 4 ? byte_of(element + i % 5) : top_bit;
    made.pack_five_byte[1][i / 16][i % 16] = i % 5 < 4 ? top_bit : byte_of(element);
  }
  for (std::size_t i = 0; i < 16; ++i) made.first_of_four[i] = byte_of(i / 4 * 4);
  return made;
}

}  // namespace

constinit const VarintTables tables = make_tables();

}  // namespace tensorwire::simd
