#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "codec/elements/checksum.h"

namespace tensorwire::detail::formats {

/// The checksum that a range of a source must have. Tensors that share the range share this.
struct ExpectedChecksum {
  ExpectedChecksum(Checksum of_kind, std::uint32_t stored, bool masked, std::size_t from,
                   std::size_t to)
      : kind(of_kind), value(stored), is_masked(masked), begin(from), end(to) {}

  Checksum kind;
  std::uint32_t value;
  bool is_masked;
  std::size_t begin;  // the range may reach past a tensor's on both sides
  std::size_t end;
  mutable std::atomic<bool> has_passed = false;

  /// Calls `read(checksum)`, which must add the bytes from `first` to `last`, and adds the others.
  Status verify_around(const ByteSource& source, std::size_t first, std::size_t last,
                       const std::function<Status(Checksum&)>& read) const;

  /// Streams the whole range past the checksum, unless it has passed already.
  Status verify_once(const ByteSource& source) const;

  /// Likewise for the range where it lies in memory.
  Status verify_once(Bytes range) const;

  Status judge(const Checksum& found) const;
};

}  // namespace tensorwire::detail::formats
