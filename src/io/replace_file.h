#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "core/status.h"
#include "io/byte_source.h"
#include "tensorwire/file.h"
#include "tensorwire/types/input.h"

namespace tensorwire::detail::io {

/// Takes the next bytes of some output.
using Sink = std::function<Status(Bytes)>;

/// A file that appears, whole, when it is committed. Until then the old one stays as it was,
/// whatever fails and even if the process is killed.
///
/// A symbolic link is followed, unless it leads to a blob of a model cache, which other snapshots
/// share: then the link itself is replaced. The old file's access rights are kept. A pipe, a
/// device, or an open descriptor such as /dev/stdout, is written in place. Errors do not name the
/// file.
class OutputFile {
 public:
  /// A new file gets `permissions`, less the umask.
  static Result<OutputFile> create(const std::filesystem::path& path,
                                   std::filesystem::perms permissions = FileOptions().permissions);

  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&& other) noexcept;
  ~OutputFile();

  /// Small writes are gathered. After a failure, the file must not be committed.
  Status write(Bytes bytes);

  /// Calls write(), and borrows this.
  Sink sink() {
    return [this](Bytes bytes) { return write(bytes); };
  }

  /// Writes a range of `source`. If that is a file, the kernel copies it, and ranges that follow
  /// one another are copied as one.
  Status copy(const ByteSource& source, std::size_t offset, std::size_t size);

  /// Writes zeros until the size is `size`.
  Status pad_to(std::size_t size);

  /// The bytes that have been given so far.
  std::size_t size() const;

  /// `observer` is told the size of each large piece before it is written, and may end the writing.
  void observe(std::function<Status(std::size_t)> observer);

  /// Gives the file the access rights of another, which it is to replace.
  void take_rights_of(const std::filesystem::path& old);

  /// With `sync`, it waits for the disk.
  Status commit(bool sync = true);

 private:
  struct State;

  explicit OutputFile(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Writes the content of a file.
using Produce = std::function<Status(OutputFile&)>;

/// Writes an OutputFile that holds what `produce` gives to its sink.
Status replace_file(const std::filesystem::path& path,
                    const std::function<Status(const Sink&)>& produce,
                    const FileOptions& options = {});

}  // namespace tensorwire::detail::io
