#pragma once

#include <cstddef>

#include "codec/elements/cast.h"
#include "codec/elements/checksum.h"
#include "codec/elements/coding.h"
#include "codec/elements/scatter.h"
#include "io/byte_source.h"
#include "tensorwire/types/shared_tensor.h"

namespace tensorwire::detail::codec {

/// Elements of a fixed size that lie end to end in memory or in a file. A format's reader only
/// finds these; the shape must be valid, and the source must hold byte_size() bytes at the offset.
struct StoredArray {
  Coding coding;
  Shape shape;
  const ByteSource* source = nullptr;
  Whereabouts where{};  // its first_value is the offset in the source

  std::size_t count() const { return shape.element_count(); }
  std::size_t byte_size() const { return coding.byte_size(count()); }

  /// Reads `count` elements, in stored order from index `first`, which must start a unit. They go
  /// to their places in `to` as `target`, and their bytes are added to any `checksum`. Without
  /// `parts`, underflow is judged as if they were the whole tensor.
  Status read_part(Target target, const Placement& to, std::size_t first, std::size_t count,
                   Checksum* checksum = nullptr, Underflow* parts = nullptr) const;

  Status read(Target target, const Placement& to) const {
    return read_part(target, to, 0, count());
  }

  /// The elements where they lie, or `not_viewable` and why. Only sub-byte ones are read for this.
  /// The tensor has no owner if the source borrows its bytes.
  Result<SharedTensor> map() const;
};

}  // namespace tensorwire::detail::codec
