#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "codec/elements/cast.h"
#include "codec/elements/coding.h"
#include "codec/elements/scatter.h"
#include "io/byte_source.h"

namespace tensorwire::detail::codec {

/// Takes units (raw bytes, or decoded varints) in order, and leaves final elements in their places.
/// Most units are final already, and are written straight there. The others pass through a block
/// that stays in the first-level cache, and places that are not contiguous through a tile.
class ElementSink final : public ByteSink {
 public:
  /// For `count` elements from index `first` on, which must start a unit. The cast to `target` must
  /// exist. They are a whole tensor unless `parts` is given. It borrows the placement.
  ElementSink(const Coding& coding, Target target, const Placement& to, std::size_t count,
              const Whereabouts& where = {}, std::size_t first = 0, Underflow* parts = nullptr);
  ElementSink(const Coding&, Target, Placement&&, std::size_t, const Whereabouts& = {},
              std::size_t = 0, Underflow* = nullptr) = delete;

  const Coding& coding() const { return coding_; }

  /// Whether every unit that the count calls for has been given.
  bool full() const { return bytes_wanted_ == 0; }

  std::span<std::byte> room() override;
  Status commit(std::size_t size) override;

  /// Units past full() are dropped.
  Status put(Bytes units) override;

  /// Ends the input, and judges the underflow of a whole tensor. Half an element is dropped.
  Status flush();

  /// The elements that were given, after flush().
  std::size_t written() const { return next_ - first_; }

  /// After flush(), gives the other elements the value of the last one, or zero if there is none.
  void repeat_last();

 private:
  static constexpr std::size_t block_size = 8192;

  Error at_offset(Error error) const;
  Status finish(const std::byte* units, std::size_t count);
  Status make_elements(const std::byte* units, std::size_t count, std::byte* out) const;
  Status place(const std::byte* elements, std::size_t count);
  void put_final(Bytes elements);
  void fill_window(std::size_t size);
  void scatter_next(const std::byte* elements, std::size_t size);

  Coding coding_;
  Cast cast_;
  Underflow* parts_;
  Underflow whole_;  // used in place of parts_, if there is none
  const Placement& to_;
  Whereabouts where_;
  std::size_t element_size_;
  bool direct_;  // units are final
  std::size_t first_;
  std::size_t end_;
  std::size_t next_;  // the index of the window's first element
  std::size_t bytes_wanted_;
  std::size_t bytes_held_ = 0;  // in the block

  // Final elements go to the window: the destination itself if that is contiguous, else the tile.
  std::span<std::byte> window_;
  std::size_t window_used_ = 0;
  std::array<std::byte, 16> last_{};
  std::unique_ptr<std::byte[]> large_tile_;
  alignas(64) std::array<std::byte, block_size / 2> small_tile_;
  alignas(64) std::array<std::byte, block_size> block_;
};

/// The error for a stored bool that is neither 0 nor 1.
[[gnu::cold]] Error bad_bool(const Whereabouts& where, std::size_t index, std::byte found);

}  // namespace tensorwire::detail::codec
