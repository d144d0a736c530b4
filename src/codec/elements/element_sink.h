#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "codec/elements/cast.h"
#include "codec/tensor_proto/decode/plan.h"
#include "io/file.h"

namespace tensorwire::detail {

/// Takes a tensor's units (raw bytes, or decoded varints) in order, and leaves final elements in
/// the destination. Most units are final already, and are written straight there. The others pass
/// through a block small enough to stay in the first-level cache.
class ElementSink {
 public:
  ElementSink(const Plan& plan, std::byte* out);

  std::size_t unit_size() const { return unit_size_; }

  /// Whether every unit that the shape calls for has been given.
  bool full() const { return bytes_wanted_ == 0; }

  /// Where the next units go; not empty unless full().
  std::span<std::byte> room();

  /// Says how many bytes of room() were written.
  Status commit(std::size_t size);

  /// Takes units that lie elsewhere, cut anywhere. Any past full() are dropped.
  Status put(Bytes units);

  /// Reads all the units that are still wanted from a file, starting at `offset`.
  Status put_file(const File& file, std::size_t offset);

  /// Ends the input. Half an element is dropped.
  Status flush();

  /// The elements in the destination, after flush().
  std::size_t written() const { return written_; }

 private:
  static constexpr std::size_t block_size = 8192;

  Status finish(const std::byte* units, std::size_t count);
  Status make_elements(const std::byte* units, std::size_t count, std::byte* out) const;

  const Plan& plan_;
  std::byte* out_;
  Cast cast_;
  std::size_t unit_size_;
  bool repacks_;  // units are not elements of the wire's dtype
  bool direct_;   // units are final
  std::size_t bytes_wanted_;
  std::size_t bytes_held_ = 0;  // in the block, or if direct_, in the destination
  std::size_t written_ = 0;
  alignas(64) std::array<std::byte, block_size> block_;
};

/// Whether a plan's bytes or decoded varints are its elements, with nothing to check or change.
inline bool units_are_final(const Plan& plan) {
  if (plan.dtype != plan.wire_dtype) return false;
  if (!traits(plan.wire_dtype).is_sub_byte()) return true;
  return plan.wire_dtype == DType::boolean && !plan.is_raw() && !plan.rules().bools_are_integers;
}

/// The error for a raw bool that is neither 0 nor 1.
[[gnu::cold]] Error bad_bool(const Plan& plan, std::size_t index, std::byte found);

}  // namespace tensorwire::detail
