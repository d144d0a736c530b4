#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "formats/tfrecord/inflater.h"
#include "io/file.h"
#include "tensorwire/records.h"

namespace tensorwire::detail::formats {

/// What a file's first bytes say. A plain file can start with the magic bytes of gzip or zlib, so a
/// sound header comes first.
Compression compression_of(Bytes head);

/// A file's bytes in order, decompressed if need be.
class RecordSource {
 public:
  /// `head` has been read from the file already. With no file, it is all there is.
  static Result<RecordSource> open(std::optional<File> file, Bytes head,
                                   const RecordReadOptions& options);

  Compression compression() const { return compression_; }

  /// The size of all the bytes, if that is known without reading them.
  std::optional<std::size_t> known_size() const;

  /// Gives at least one byte unless it is at the end, and the bytes before a fault before its
  /// error.
  Result<std::size_t> read_some(std::span<std::byte> out);

 private:
  RecordSource(std::optional<File> file, const RecordReadOptions& options)
      : file_(std::move(file)), options_(options) {}

  Result<std::size_t> read_file(std::span<std::byte> out) const;
  Result<bool> hold(std::size_t size);
  Result<std::size_t> inflate_some(std::span<std::byte> out);
  Result<bool> read_snappy_block();
  Error damaged(const char* why) const;

  std::optional<File> file_;
  RecordReadOptions options_;
  Compression compression_ = Compression::none;
  std::vector<std::byte> input_;
  Bytes unread_;  // of input_
  std::optional<Inflater> inflater_;
  std::vector<std::byte> block_;  // the last Snappy block, decompressed
  Bytes block_left_;
};

}  // namespace tensorwire::detail::formats
