#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/byte_source.h"

namespace tensorwire::detail::formats {

/// The files that one model is made of. Each is opened once, however many tensors name it, and only
/// a few are kept open, so a model may have more shards than a process has descriptors.
class ModelFiles {
 public:
  /// Takes the file that was opened first. `path` is empty if it has none.
  void add_first(const File& file, const std::filesystem::path& path, std::size_t size);

  /// Notes a file that the model needs, but that no tensor is read from. It need not exist.
  void add(const std::filesystem::path& path);

  /// Opens a file whose name follows from the first one's, so that a link there is the user's own.
  Result<Content> open(const std::filesystem::path& path);

  /// Opens a file that another one names, on the terms of io::open_inside.
  Result<Content> open_inside(const std::filesystem::path& folder,
                              const std::optional<std::filesystem::path>& linked_folder,
                              const std::string& location);

  /// The first file comes first, if it has a path.
  const std::vector<std::filesystem::path>& paths() const { return paths_; }

  /// The sum of the sizes of the files that have been opened.
  std::size_t total_size() const { return total_size_; }
  void add_size(std::size_t size) { total_size_ += size; }

  /// What all the files allow, and always reading and writing by the owner.
  std::filesystem::perms permissions() const { return permissions_; }

  enum class Holding : std::uint8_t { no, as_first, as_another };

  /// Whether `path` leads to one of the files, by whatever name, link or descriptor.
  Holding holds(const std::filesystem::path& path) const;

 private:
  using Identity = std::pair<dev_t, ino_t>;
  using Opener = std::function<Result<File>()>;
  class OpenFiles;
  class ReopenedFile;

  Result<Content> open_once(const std::filesystem::path& path, Opener opener);
  Identity note(const struct stat& status);

  std::vector<std::filesystem::path> paths_;
  std::optional<Identity> first_;
  std::map<Identity, Content> others_;  // null for a file that has not been opened
  std::map<std::string, Result<Content>> by_path_;
  std::shared_ptr<OpenFiles> open_files_;
  std::size_t total_size_ = 0;
  std::filesystem::perms permissions_ = static_cast<std::filesystem::perms>(0666);
};

}  // namespace tensorwire::detail::formats
