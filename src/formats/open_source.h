#pragma once

#include <memory>

#include "io/byte_source.h"
#include "io/stream_contents.h"
#include "tensorwire/types/options.h"

namespace tensorwire::detail::formats {

/// The size of a file that can be read at any offset; nothing for one that must be read as a
/// stream.
std::optional<std::size_t> seekable_size(const File& file);

/// Reads the rest of a stream, whose first block is held already. It may never end, so no more is
/// read than a valid file could hold under these options.
Result<std::shared_ptr<const ByteSource>> read_stream(StreamContents& stream,
                                                      const DecodeOptions& options);

/// A file's content: the file itself, or for a pipe, all that it gave.
Result<std::shared_ptr<const ByteSource>> open_source(File file, const DecodeOptions& options);

/// The first and last bytes, for signatures.
struct FileEnds {
  static Result<FileEnds> of(const ByteSource& file);

  Bytes head() const { return bytes_of(first); }
  Bytes tail() const { return bytes_of(last); }

  std::string first;
  std::string last;
};

}  // namespace tensorwire::detail::formats
