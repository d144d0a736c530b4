#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include "tensorwire/example.h"
#include "tensorwire/result.h"
#include "tensorwire/types/input.h"

// TFRecord files, as a stream of records with checksums, or as batches of Examples.
// Link tensorwire::records.
namespace tensorwire {
namespace detail::formats {
class ExamplePipeline;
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

/// One path or a list of them. A path that names no file may be a glob, such as "train-*", which
/// stands for its matches in order of name. It passes over folders, and over a RecordWriter's
/// partial files unless it spells ".partial".
class RecordFiles {
 public:
  template <std::convertible_to<std::filesystem::path> Path>
  RecordFiles(const Path& path) : paths_{std::filesystem::path(path)} {}

  RecordFiles(std::initializer_list<std::filesystem::path> paths) : paths_(paths) {}

  template <std::ranges::input_range Paths>
    requires(!std::convertible_to<Paths, std::filesystem::path>) &&
            std::convertible_to<std::ranges::range_reference_t<Paths>, std::filesystem::path>
  RecordFiles(Paths&& paths) {
    for (auto&& path : paths) paths_.emplace_back(path);
  }

  const std::vector<std::filesystem::path>& paths() const noexcept { return paths_; }

 private:
  std::vector<std::filesystem::path> paths_;
};

struct ExampleReaderOptions {
  std::size_t batch_size = 1024;
  /// Counts the caller's own, so with 1 nothing is read ahead. 0 is one for each usable core.
  unsigned threads = 1;
  /// The number of records in the shuffle buffer. Above 1, the files are shuffled too.
  std::size_t shuffle = 0;
  std::uint64_t seed = 0;
  /// Readers of the same files with each `shard` below `shard_count` give every record once,
  /// whatever their other options.
  std::size_t shard = 0;
  std::size_t shard_count = 1;
  /// Leaves out a last batch that is smaller than the others.
  bool drop_remainder = false;
  /// The number of files that give a record each in turn. 0 means 8 with shuffling, and else 1.
  std::size_t interleave = 0;
  RecordReadOptions records{};
};

/// Reads files of Examples or SequenceExamples, plain or compressed, once through as batches. The
/// same options give the same batches, whatever the number of threads.
class TENSORWIRE_API ExampleReader {
 public:
  /// A file that does not exist, or a glob that matches none, is an error already here. Threads
  /// start with the first next(), so until then the child of a fork can take the reader over.
  static Result<ExampleReader> open(const RecordFiles& files, std::vector<FeatureSpec> features,
                                    const ExampleReaderOptions& options = {});

  ExampleReader(ExampleReader&& other) noexcept;
  ExampleReader& operator=(ExampleReader&& other) noexcept;
  ~ExampleReader();

  /// Puts the next batch in `reused`, whose memory it keeps for a later one. At the end it gives
  /// false, and a batch of no Examples. An error names the file and the record's number in it,
  /// leaves `reused` empty, and is the answer to every later call.
  Result<bool> next(ExampleBatch& reused);

 private:
  explicit ExampleReader(std::unique_ptr<detail::formats::ExamplePipeline> pipeline) noexcept;

  std::unique_ptr<detail::formats::ExamplePipeline> pipeline_;
};

/// Specs that read the first `examples` records of the files: features in order of name, and then
/// sequences. A feature has a shape if it has the same number of values in all of them, and is
/// otherwise ragged.
TENSORWIRE_API Result<std::vector<FeatureSpec>> infer_features(const RecordFiles& files,
                                                               std::size_t examples = 1000);

}  // namespace tensorwire
