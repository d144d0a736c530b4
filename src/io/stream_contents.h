#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/memory.h"
#include "io/byte_source.h"

namespace tensorwire::detail::io {

/// A pipe's bytes so far, in blocks, so that they never have to be moved. It borrows the file.
class StreamContents {
 public:
  /// The first slice has this many bytes, unless the stream ends sooner.
  static constexpr std::size_t head_size = std::size_t{128} << 10;

  explicit StreamContents(const File& file) : file_(file) {}

  const std::vector<Bytes>& slices() const { return slices_; }
  std::size_t size() const { return size_; }

  /// Stops at the end of the stream, or once more than `enough` bytes are held.
  Status read_past(std::size_t enough);

  /// The bytes so far, as a source that keeps them alive.
  std::shared_ptr<const ByteSource> source() const {
    return std::make_shared<const SliceSource>(slices_, blocks_);
  }

 private:
  const File& file_;
  std::shared_ptr<std::vector<Memory>> blocks_ = std::make_shared<std::vector<Memory>>();
  std::vector<Bytes> slices_;
  std::size_t size_ = 0;
  bool ended_ = false;
};

}  // namespace tensorwire::detail::io
