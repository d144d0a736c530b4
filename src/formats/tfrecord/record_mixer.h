#pragma once

#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "formats/tfrecord/input_files.h"

namespace tensorwire::detail::formats {

struct RecordOrigin {
  std::size_t file;
  std::size_t number;
};

/// The records of one batch, and the memory that they lie in.
struct RecordBatch {
  std::vector<Bytes> records;
  std::vector<RecordOrigin> origins;
  std::vector<std::shared_ptr<RecordChunk>> chunks;
  std::vector<std::string> copies;  // out of the shuffle buffer; kept for their memory
};

/// Decides the order of the records: it takes them from a few files in turn, and shuffles them. It
/// reads nothing itself, and how the files are cut into chunks has no bearing on the order.
class RecordMixer {
 public:
  /// Shuffles the files, if the options ask for shuffling.
  RecordMixer(std::vector<RecordInput> files, const ExampleReaderOptions& options);

  /// In the order in which they are begun.
  const std::vector<RecordInput>& files() const { return files_; }
  std::size_t files_at_once() const { return files_at_once_; }

  /// Adds to `batch` until that is full or no record is left. If it needs a file's next chunk
  /// first, it stops and returns that file's index.
  std::optional<std::size_t> fill(RecordBatch& batch);

  /// Gives the chunk that fill() asked for, and returns the one that it replaces, if any.
  std::shared_ptr<RecordChunk> give(std::shared_ptr<RecordChunk> chunk);

  /// What ended the input early. The records before it come first.
  const std::optional<Error>& error() const { return error_; }

 private:
  // The place of the next record in one of the files that are being read.
  struct Cursor {
    std::size_t file = 0;
    std::shared_ptr<RecordChunk> chunk{};
    std::size_t next = 0;
    bool is_begun = false;  // the chunk is of this file, and not of the one before
    bool is_in_batch = false;
  };

  struct HeldRecord {
    std::string bytes;
    RecordOrigin origin;
  };

  bool leave_chunk(Cursor& cursor, RecordBatch& batch);
  void take_in_order(Cursor& cursor, RecordBatch& batch);
  void take_shuffled(Cursor& cursor, RecordBatch& batch);
  HeldRecord& draw_into(RecordBatch& batch);
  RecordOrigin origin_of(const Cursor& cursor) const;

  std::vector<RecordInput> files_;
  std::size_t batch_size_;
  std::size_t shuffle_size_;
  std::size_t files_at_once_;
  std::mt19937_64 random_;
  std::vector<Cursor> cursors_;
  std::size_t turn_ = 0;  // of cursors_
  std::size_t next_file_ = 0;
  std::vector<HeldRecord> shuffle_buffer_;
  std::optional<Error> error_;
};

}  // namespace tensorwire::detail::formats
