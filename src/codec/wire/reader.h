#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/status.h"
#include "tensorwire/types/input.h"

namespace tensorwire::detail::codec {

/// Protobuf reads nothing larger, so offsets fit in 32 bits.
inline constexpr std::size_t max_message_size = INT32_MAX;

inline constexpr int max_varint_size = 10;
inline constexpr int max_varint32_size = 5;

/// A range of the input, which may span slices, consumed from the front. It borrows the bytes and
/// the list of slices. Copying one is how a position is remembered.
class Reader {
 public:
  Reader() = default;  // uninitialised, so that tables of readers cost nothing; Reader{} is empty

  /// Contiguous bytes, no more than max_message_size, that start at `offset` in the input.
  explicit Reader(Bytes bytes, std::size_t offset = 0)
      : at_(bytes.data()),
        stop_(at_ + bytes.size()),
        next_(nullptr),
        later_(0),
        end_offset_(static_cast<std::uint32_t>(offset + bytes.size())) {}

  /// Points this reader at a whole input, unless that is too large to be a message.
  Status open(std::span<const Bytes> slices) {
    if (slices.size() != 1 || slices[0].size() > max_message_size) return open_slices(slices);
    *this = Reader(slices[0]);
    return {};
  }

  std::size_t size() const { return here() + later_; }
  bool empty() const { return at_ == stop_ && later_ == 0; }
  std::size_t offset() const { return end_offset_ - size(); }
  std::size_t end_offset() const { return end_offset_; }

  /// What is left of the current slice, which may be nothing although more slices follow.
  Bytes buffered() const { return {at_, stop_}; }

  /// Consumes bytes of buffered().
  void advance(std::size_t count) { at_ += count; }

  /// The next contiguous bytes; empty only at the end.
  Bytes piece() {
    while (at_ == stop_ && later_ != 0) load_next_slice();
    return buffered();
  }

  /// Consumes `count` bytes, which must be there.
  void skip(std::size_t count) {
    while (count > here()) {
      count -= here();
      load_next_slice();
    }
    at_ += count;
  }

  /// The first `count` bytes, which must be there.
  Reader first(std::size_t count) const {
    Reader range = *this;
    range.end_offset_ = static_cast<std::uint32_t>(offset() + count);
    if (count <= here()) range.stop_ = at_ + count;
    range.later_ = static_cast<std::uint32_t>(count - range.here());
    return range;
  }

  Reader take(std::size_t count) {
    const Reader range = first(count);
    skip(count);
    return range;
  }

  /// Drops bits past 64. On false the varint was cut off or too long, and the reader is spent.
  bool read_varint(std::uint64_t& value, int max_size = max_varint_size) {
    value = 0;
    for (int i = 0; i < max_size && !piece().empty(); ++i) {
      const auto byte = static_cast<std::uint64_t>(*at_++);
      value |= (byte & 0x7f) << (7 * i);
      if (byte < 0x80) return true;
    }
    return false;
  }

  template <class Use>
  void for_each_piece(Use use) const {
    for (Reader rest = *this; !rest.piece().empty(); rest.at_ = rest.stop_) use(rest.buffered());
  }

  void copy_to(std::byte* out) const;
  void append_to(std::string& text) const;
  std::string to_string() const;

 private:
  Status open_slices(std::span<const Bytes> slices);

  std::size_t here() const { return static_cast<std::size_t>(stop_ - at_); }

  void load_next_slice() {
    const Bytes slice = *next_++;
    const auto size = static_cast<std::uint32_t>(slice.size() < later_ ? slice.size() : later_);
    at_ = slice.data();
    stop_ = at_ + size;
    later_ -= size;
  }

  const std::byte* at_;
  const std::byte* stop_;  // of the current slice or of the range, whichever comes first
  const Bytes* next_;
  std::uint32_t later_;  // bytes of the range in the slices from next_ on
  std::uint32_t end_offset_;
};

}  // namespace tensorwire::detail::codec
