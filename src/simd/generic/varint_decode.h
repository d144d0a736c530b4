#pragma once

#include <type_traits>

#include "simd/generic/bytes.h"
#include "simd/generic/varint_block.h"
#include "simd/generic/varint_decode_steps.h"
#include "simd/scalar/varint.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

/// Decodes the varints that start in the first `size` bytes, a block at a time. Every block begun
/// must be readable with its lookahead. Stops early at a block that is invalid or does not fit.
template <class T>
class BlockDecoder {
 public:
  [[gnu::noinline]] static Progress decode(const std::byte* in, std::size_t size, std::byte* out,
                                           std::size_t capacity) {
    BlockDecoder decoder(in, size, out, capacity);
    while (decoder.position_ < size && decoder.decode_next()) {
    }
    return {next_start(in, smaller(decoder.position_, size)), decoder.values_};
  }

 private:
  // Long varints are listed for this many bytes, then decoded with no branch on their lengths.
  static constexpr std::size_t listed_size = 16 * block_size;

  BlockDecoder(const std::byte* in, std::size_t size, std::byte* out, std::size_t capacity)
      : in_(in), size_(size), out_(out), capacity_(capacity) {}

  [[nodiscard]] TENSORWIRE_INLINE std::uint64_t starts_of(std::uint64_t continues) const {
    const std::uint64_t starts = start_bits(continues, previous_);
    if (size_ - position_ >= block_size) [[likely]]
      return starts;
    return starts & ((std::uint64_t{1} << (size_ - position_)) - 1);
  }

  [[nodiscard]] TENSORWIRE_INLINE bool fits(std::uint64_t starts) const {
    return values_ + count_ones(starts) + decode_slack <= capacity_;
  }

  TENSORWIRE_INLINE void advance(std::uint64_t continues, std::uint64_t starts) {
    position_ += block_size;
    values_ += count_ones(starts);
    previous_ = continues;
  }

  TENSORWIRE_INLINE bool decode_next() {
    const std::byte* block = in_ + position_;
    std::byte* out = out_ + values_ * sizeof(T);
    const std::uint64_t continues = continuation_bits(block);
    const std::uint64_t starts = starts_of(continues);
    if ((continues | (previous_ >> 63)) == 0) {
      if (values_ + block_size > capacity_) return false;
      decode_single_bytes<T>(block, out);
    } else if constexpr (std::is_same_v<T, bool>) {
      return false;  // No writer gives a bool more than one byte.
    } else {
      const BlockLengths lengths(block, continues);
      if (!fits(starts)) return false;
      if constexpr (sizeof(T) >= 4) {
        if (!lengths.at_most_four()) return decode_long();
        decode_short<T>(block, starts, out);
      } else {
        if (!lengths.at_most_ten()) return false;
        (sizeof(T) == 1 ? decode_to_bytes : decode_to_words)(block, starts, out);
      }
    }
    advance(continues, starts);
    return true;
  }

  TENSORWIRE_INLINE bool decode_long() {
    const std::size_t first_position = position_;
    const std::size_t first_value = values_;
    const std::size_t end = smaller(size_, position_ + listed_size);
    std::uint16_t list[listed_size + decode_slack];
    while (position_ < end) {
      const std::uint64_t continues = continuation_bits(in_ + position_);
      const std::uint64_t starts = starts_of(continues);
      if (!BlockLengths(in_ + position_, continues).at_most_ten() || !fits(starts)) break;
      list_starts(starts, position_ - first_position, list + (values_ - first_value));
      advance(continues, starts);
    }
    const std::size_t count = values_ - first_value;
    store_lane(reinterpret_cast<std::byte*>(list + count), lane_of_words(0));
    const std::byte* in = in_ + first_position;
    std::byte* out = out_ + first_value * sizeof(T);
    for (std::size_t i = 0; i < count; i += Batch<T>::size) {
      store_batch(out + i * sizeof(T), decode_listed<T>(in, list + i));
    }
    return position_ >= end;
  }

  const std::byte* in_;
  std::size_t size_;
  std::byte* out_;
  std::size_t capacity_;
  std::size_t position_ = 0;
  std::size_t values_ = 0;
  std::uint64_t previous_ = 0;
};

/// Decodes one block by way of padded copies, where the input or the output ends too soon for it.
template <class T>
Progress decode_padded_block(const std::byte* in, std::size_t size, std::byte* out,
                             std::size_t capacity) {
  alignas(batch_size) std::byte padded[block_size + batch_size];
  alignas(batch_size) std::byte values[(block_size + decode_slack) * sizeof(T)];
  if (size < block_size + lookahead) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < sizeof padded; i += batch_size) store_batch(padded + i, U8(0));
    copy(in, size, padded);
    in = padded;
  }
  Progress done =
      BlockDecoder<T>::decode(in, smaller(size, block_size), values, block_size + decode_slack);
  if (done.values > capacity) {
    std::uint64_t starts = start_bits(continuation_bits(in), 0);
    for (std::size_t i = 0; i < capacity; ++i) starts &= starts - 1;
    done = {trailing_zeros(starts), capacity};
  }
  copy(values, done.values * sizeof(T), out);
  return done;
}

/// `size` less a last varint that is cut off. One that is too long already stays, to be refused.
TENSORWIRE_INLINE std::size_t without_cut_varint(const std::byte* in, std::size_t size) {
  for (std::size_t cut = 0; cut < scalar::max_varint_size; ++cut) {
    if (cut == size || static_cast<unsigned>(in[size - cut - 1]) < 0x80) return size - cut;
  }
  return size;
}

template <class T>
Progress decode_varints(const std::byte* in, std::size_t size, std::byte* out,
                        std::size_t capacity) {
  // Up to here, padding a block costs more than it saves.
  constexpr std::size_t few_bytes = 12;
  constexpr std::size_t few_values = 2;
  Progress done{0, 0};
  if (size > few_bytes) {
    size = without_cut_varint(in, size);
    if (whole_blocks(size) != 0)
      done = BlockDecoder<T>::decode(in, whole_blocks(size), out, capacity);
  }
  while (size - done.bytes > few_bytes && capacity - done.values > few_values) {
    const Progress block = decode_padded_block<T>(
        in + done.bytes, size - done.bytes, out + done.values * sizeof(T), capacity - done.values);
    if (block.values == 0) break;
    done = {done.bytes + block.bytes, done.values + block.values};
  }
  const Progress rest = scalar::decode_varints<T>(
      in + done.bytes, size - done.bytes, out + done.values * sizeof(T), capacity - done.values);
  return {done.bytes + rest.bytes, done.values + rest.values};
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
