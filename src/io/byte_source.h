#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "io/file.h"

namespace tensorwire::detail::io {

/// Takes bytes in order, either from where they lie or by being written to.
class ByteSink {
 public:
  /// Takes bytes that lie elsewhere, cut anywhere.
  virtual Status put(Bytes bytes) = 0;

  /// Where the next bytes go; not empty while any are wanted.
  virtual std::span<std::byte> room() = 0;

  /// Says how many bytes of room() were written.
  virtual Status commit(std::size_t size) = 0;

 protected:
  ~ByteSink() = default;
};

/// Bytes in memory or in a file, at 64-bit offsets. Every range given to it must lie inside it.
/// Threads may share one.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual std::size_t size() const = 0;

  /// Gives a range to `sink`, which must want all of it.
  virtual Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const = 0;

  /// A range where it lies, or `not_viewable`. It has no owner if the source borrows its bytes.
  virtual Result<Mapping> map(std::size_t offset, std::size_t size) const;

  /// Whether a range far from the start costs no more than another, so that threads can share it.
  virtual bool can_seek() const { return true; }

  Status read(std::size_t offset, std::span<std::byte> out) const;
  Result<std::string> read_string(std::size_t offset, std::size_t size) const;
};

/// Pours from a source that is read by calls of `read(offset, span)`. A sink that converts has room
/// for only a little at a time, so each call is given `least` bytes at least, through a buffer.
Status pour_by_calls(std::size_t offset, std::size_t size, ByteSink& sink, std::size_t least,
                     const std::function<Status(std::size_t, std::span<std::byte>)>& read);

class SliceSource final : public ByteSource {
 public:
  /// `owner`, if there is one, keeps the bytes alive.
  explicit SliceSource(std::span<const Bytes> slices, std::shared_ptr<const void> owner = {});

  std::size_t size() const override { return ends_.empty() ? 0 : ends_.back(); }
  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override;
  Result<Mapping> map(std::size_t offset, std::size_t size) const override;

 private:
  /// What is left of the slice that holds `offset`.
  Bytes slice_from(std::size_t offset) const;

  std::vector<Bytes> slices_;
  std::vector<std::size_t> ends_;
  std::shared_ptr<const void> owner_;
};

class FileSource : public ByteSource {
 public:
  /// A file of many tensors is mapped whole and once, since a process may have only so many maps.
  enum class Maps : bool { each_range, whole_file };

  FileSource(File file, std::size_t size, Maps maps = Maps::whole_file)
      : file_(std::make_shared<const File>(std::move(file))), size_(size), maps_(maps) {}

  /// The file, which stays open for as long as the result is kept.
  virtual Result<std::shared_ptr<const File>> file() const { return file_; }

  std::size_t size() const override { return size_; }
  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override;
  Result<Mapping> map(std::size_t offset, std::size_t size) const override;

 protected:
  /// For a class that overrides file().
  explicit FileSource(std::size_t size) : size_(size), maps_(Maps::whole_file) {}

 private:
  std::shared_ptr<const File> file_;
  std::size_t size_;
  Maps maps_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<const void> whole_;  // points at the file's first byte
};

/// The system reads ahead for each descriptor, and threads that share one spoil that. While this
/// lives, its thread opens the file that it reads from a FileSource once more, for itself.
class OwnDescriptor {
 public:
  OwnDescriptor() : outer_(std::exchange(current(), this)) {}
  OwnDescriptor(const OwnDescriptor&) = delete;
  OwnDescriptor& operator=(const OwnDescriptor&) = delete;
  ~OwnDescriptor() { current() = outer_; }

  /// Gives `shared` itself if this thread has no OwnDescriptor, or the system refuses another.
  static const File& of(const std::shared_ptr<const File>& shared);

 private:
  static OwnDescriptor*& current();

  OwnDescriptor* outer_;
  std::shared_ptr<const File> shared_;
  File own_{-1};
};

/// A source, and what keeps it alive.
using Content = std::shared_ptr<const ByteSource>;

}  // namespace tensorwire::detail::io
