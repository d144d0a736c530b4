#pragma once

#include <filesystem>
#include <optional>

#include "io/file.h"
#include "io/replace_file.h"

namespace tensorwire::detail::formats {

/// Where a RecordWriter's bytes go. Unlike an OutputFile, it has a name while it is written, so
/// that its records outlive a killed process. Errors do not name the file.
class RecordFile {
 public:
  /// Writes to NAME.partial, or with `append` to the end of the file itself. A pipe, a device or an
  /// open descriptor is a stream: it is written in place, and nothing can be taken back.
  static Result<RecordFile> open(const std::filesystem::path& path, bool append);

  bool is_stream() const { return stream_.has_value(); }

  /// Of a file that is no stream.
  const File& file() const { return file_; }
  std::size_t size() const { return file_.regular_size().value_or(0); }
  Status cut_to(std::size_t size) const;

  /// Hands the bytes to the system at once.
  Status write(Bytes bytes);

  /// Waits for the disk, and puts the file in the old one's place.
  Status commit();

  /// Sees to it that NAME.partial is this file, unless another writer is still at work on that.
  void take_partial_name() noexcept;

  /// The name that the bytes have until commit(); empty for a stream, or when appending.
  const std::filesystem::path& partial_name() const { return partial_; }

  /// Takes back all that was written.
  Status discard();

  /// Lets the next writer in, even if the child of a fork still has the descriptor.
  void unlock() const noexcept;

 private:
  RecordFile() = default;

  Status open_to_append();
  Status create_partial();
  bool owns(const std::filesystem::path& name) const noexcept;

  std::optional<OutputFile> stream_;
  File file_{-1};
  std::filesystem::path target_;
  std::filesystem::path partial_;
  std::filesystem::path first_partial_;  // NAME.partial; partial_ has a number if that was taken
  bool appends_ = false;
  std::size_t old_size_ = 0;
};

}  // namespace tensorwire::detail::formats
