#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "tensorwire/input.h"
#include "tensorwire/result.h"

// TFRecord files, as a stream of records with checksums. Link tensorwire::records.
namespace tensorwire {
namespace detail::formats {
class RecordParser;
class RecordOutput;
struct RecordAccess;
}  // namespace detail::formats

/// What wraps the whole file. TensorFlow calls the last three GZIP, ZLIB and SNAPPY.
enum class Compression : std::uint8_t { none, gzip, zlib, snappy };

/// The enumerator's name.
TENSORWIRE_API std::string_view to_string(Compression compression) noexcept;

struct RecordReadOptions {
  /// A longer record is `limit_exceeded`, before any memory is taken for it. The default is the
  /// most that a protobuf message holds.
  std::size_t max_record_bytes = INT32_MAX;
};

struct RecordWriteOptions {
  Compression compression = Compression::none;
  /// Adds to the file in place, as a log needs. The file is read first: it must end on a whole
  /// record and have this compression, which cannot be zlib. One that does not exist is made.
  bool append = false;
};

/// Reads a file or a pipe from start to end, in memory for one record or one batch.
///
/// A damaged or cut file gives its good records, and then the same error from every call. That has
/// the record's number, from 0, and its offset in the uncompressed bytes.
class TENSORWIRE_API RecordReader {
 public:
  /// The file's first bytes tell whether it is compressed, and how.
  static Result<RecordReader> open(const std::filesystem::path& path,
                                   const RecordReadOptions& options = {});

  RecordReader(RecordReader&& other) noexcept;
  RecordReader& operator=(RecordReader&& other) noexcept;
  ~RecordReader();

  /// The next record, valid until the next call; nothing at the end.
  Result<std::optional<Bytes>> next();

  /// The next `count` records, valid until the next call. There are fewer just before the end or an
  /// error, and none at the end.
  Result<std::span<const Bytes>> next_batch(std::size_t count);

  Compression compression() const noexcept;

 private:
  friend struct detail::formats::RecordAccess;

  explicit RecordReader(std::unique_ptr<detail::formats::RecordParser> parser) noexcept;

  std::unique_ptr<detail::formats::RecordParser> parser_;
};

/// Writes to NAME.partial, which becomes NAME when close() succeeds. A writer that fails or is
/// dropped leaves the old file as it was, and its own whole records in NAME.partial. A pipe or a
/// device is written in place.
class TENSORWIRE_API RecordWriter {
 public:
  static Result<RecordWriter> create(const std::filesystem::path& path,
                                     const RecordWriteOptions& options = {});

  RecordWriter(RecordWriter&& other) noexcept;
  RecordWriter& operator=(RecordWriter&& other) noexcept;
  ~RecordWriter();

  /// Adds one record. After a failure, every call gives that error.
  Result<void> write(Input record);

  /// Hands the records so far to the system, so that they can be read, and outlive a killed
  /// process. It does not wait for the disk.
  Result<void> flush();

  /// Waits for the disk. Every later call is an error.
  Result<void> close();

  /// Throws away all that this writer has written, also after a failure. Every later call is an
  /// error.
  Result<void> discard();

 private:
  explicit RecordWriter(std::unique_ptr<detail::formats::RecordOutput> output) noexcept;

  std::unique_ptr<detail::formats::RecordOutput> output_;
};

}  // namespace tensorwire
