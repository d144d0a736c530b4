#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "io/file.h"
#include "io/replace_file.h"
#include "tensorwire/records.h"

struct z_stream_s;

namespace tensorwire::detail::formats {

/// What a file's first record_header_size bytes say. A plain file can start with the magic bytes of
/// either kind, so a sound header comes first.
Compression compression_of(Bytes head);

/// A file's bytes in order, inflated if it is compressed.
class RecordSource {
 public:
  /// `head` has been read from the file already. With no file, it is all there is.
  static Result<RecordSource> open(std::optional<File> file, Bytes head);

  Compression compression() const { return compression_; }

  /// The size of all the bytes, if that is known without reading them.
  std::optional<std::size_t> known_size() const;

  /// Gives at least one byte unless it is at the end, and the bytes before a fault before its
  /// error.
  Result<std::size_t> read_some(std::span<std::byte> out);

 private:
  explicit RecordSource(std::optional<File> file) : file_(std::move(file)) {}

  Result<std::size_t> read_file(std::span<std::byte> out) const;
  Status refill();
  Result<std::size_t> inflate_some(std::span<std::byte> out);
  Error damaged(const char* why) const;

  std::optional<File> file_;
  Compression compression_ = Compression::none;
  std::vector<std::byte> input_;
  Bytes unread_;  // of input_
  std::shared_ptr<z_stream_s> stream_;
  int status_ = 0;  // zlib's last
  bool may_hold_output_ = false;
};

/// Compresses bytes on their way to a file.
class Deflater {
 public:
  static Result<Deflater> create(Compression compression);

  Status write(Bytes bytes, OutputFile& file);
  Status finish(OutputFile& file);

 private:
  Deflater() = default;

  Status run(Bytes bytes, int flush, OutputFile& file);

  std::shared_ptr<z_stream_s> stream_;
  std::vector<std::byte> output_;
};

}  // namespace tensorwire::detail::formats
