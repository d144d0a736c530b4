#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codec/elements/coding.h"
#include "io/byte_source.h"

namespace tensorwire::detail::formats {

/// One axis of elements that lie at even steps in a source.
struct StridedAxis {
  std::size_t size;
  std::size_t stride;  // in elements
  /// If not empty, index `i` is `steps[i]` strides along, and not `i`.
  std::span<const std::int64_t> steps{};
};

/// Elements that lie scattered in another source, as if they lay end to end. Elements that share a
/// byte there get one each. It reads little more than it is asked for, and borrows the source.
class GatheredSource final : public ByteSource {
 public:
  /// The element whose indices are all 0 is number `first` of those that start at byte `offset`.
  /// Reading is quickest, and moves only forwards, if the strides fall from axis to axis.
  GatheredSource(const ByteSource& source, const Coding& coding, std::size_t offset,
                 std::size_t first, std::vector<StridedAxis> axes);

  std::size_t size() const override { return size_; }
  bool can_seek() const override { return source_.can_seek(); }
  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override;

 private:
  class Window;

  // Where a run starts, and where its cluster ends, both in elements.
  std::pair<std::size_t, std::size_t> place_of(std::size_t run) const;

  const ByteSource& source_;
  Coding coding_;
  std::size_t offset_;
  std::size_t first_;
  std::size_t size_;
  // A run is elements that touch. A cluster is runs that lie so close that one read takes them all.
  std::size_t run_length_ = 1;
  std::vector<StridedAxis> axes_;  // that step from run to run
  std::size_t cluster_axes_ = 0;   // the last so many of those
  std::size_t cluster_length_;
};

}  // namespace tensorwire::detail::formats
