#include "formats/model_files.h"

#include <fcntl.h>

#include <algorithm>
#include <mutex>

#include "core/memory.h"
#include "io/inside_folder.h"

namespace tensorwire::detail::formats {

namespace fs = std::filesystem;

// The descriptors that were used last. A reader keeps its own open for as long as it needs it.
class ModelFiles::OpenFiles {
 public:
  using Open = std::shared_ptr<const File>;

  Open find(const void* source) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(files_, source, &Entry::first);
    if (found == files_.end()) return nullptr;
    std::rotate(found, found + 1, files_.end());
    return files_.back().second;
  }

  Open keep(const void* source, File file) {
    constexpr std::size_t most_open = 16;
    const std::scoped_lock lock(mutex_);
    if (files_.size() == most_open) files_.erase(files_.begin());
    return files_.emplace_back(source, std::make_shared<const File>(std::move(file))).second;
  }

 private:
  using Entry = std::pair<const void*, Open>;

  std::mutex mutex_;
  std::vector<Entry> files_;  // the least recently used first
};

// A file that is opened again when it is needed, and must then still be the same.
class ModelFiles::ReopenedFile final : public FileSource {
 public:
  ReopenedFile(std::shared_ptr<OpenFiles> open_files, Opener opener, const struct stat& status)
      : FileSource(static_cast<std::size_t>(S_ISREG(status.st_mode) ? status.st_size : 0)),
        open_files_(std::move(open_files)),
        opener_(std::move(opener)),
        version_(version_of(status)) {}

  Result<std::shared_ptr<const File>> file() const override {
    if (auto open = open_files_->find(this)) return open;
    auto reopened = opener_();
    TW_TRY(reopened);
    if (struct stat status{};
        fstat(reopened->descriptor(), &status) != 0 || version_of(status) != version_) {
      return fail(ErrorCode::io, 0, "a file of the model has changed since the model was opened");
    }
    return open_files_->keep(this, std::move(*reopened));
  }

 private:
  using Version = std::tuple<dev_t, ino_t, off_t, time_t, long>;

  static Version version_of(const struct stat& status) {
    return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
            status.st_mtim.tv_nsec};
  }

  std::shared_ptr<OpenFiles> open_files_;
  Opener opener_;
  Version version_;
};

ModelFiles::Identity ModelFiles::note(const struct stat& status) {
  if (S_ISREG(status.st_mode)) permissions_ &= static_cast<fs::perms>(status.st_mode | 0600);
  return {status.st_dev, status.st_ino};
}

void ModelFiles::add_first(const File& file, const fs::path& path, std::size_t size) {
  if (!path.empty()) paths_.insert(paths_.begin(), path);
  total_size_ += size;
  if (struct stat status{}; fstat(file.descriptor(), &status) == 0 && S_ISREG(status.st_mode)) {
    first_ = note(status);
  }
}

void ModelFiles::add(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && others_.try_emplace(note(status)).second) {
    paths_.push_back(path);
  }
}

Result<Content> ModelFiles::open(const fs::path& path) {
  // The working folder may change before the file is opened again.
  std::error_code ignored;
  return open_once(path, [whole = fs::absolute(path, ignored)]() -> Result<File> {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = ::open(whole.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return system_error("open the file");
    return File(descriptor);
  });
}

Result<Content> ModelFiles::open_inside(const fs::path& folder,
                                        const std::optional<fs::path>& linked_folder,
                                        const std::string& location) {
  const std::string path = folder.native() + (folder.empty() ? "" : "/") + location;
  if (const auto known = by_path_.find(path); known != by_path_.end()) return known->second;
  std::error_code ignored;
  return open_once(path, [whole = fs::absolute(folder / ".", ignored), linked_folder, location] {
    return io::open_inside(whole, linked_folder, location);
  });
}

Result<Content> ModelFiles::open_once(const fs::path& path, Opener opener) {
  if (const auto known = by_path_.find(path.native()); known != by_path_.end())
    return known->second;
  const auto open_new = [&]() -> Result<Content> {
    auto file = opener();
    TW_TRY(file);
    struct stat status{};
    if (fstat(file->descriptor(), &status) != 0) return system_error("open the file");
    const auto [place, is_new] = others_.try_emplace(note(status));
    if (is_new) paths_.push_back(path);
    if (place->second != nullptr) return place->second;
    if (open_files_ == nullptr) open_files_ = std::make_shared<OpenFiles>();
    const auto source =
        std::make_shared<const ReopenedFile>(open_files_, std::move(opener), status);
    open_files_->keep(source.get(), std::move(*file));
    total_size_ = saturating_add(total_size_, source->size());
    return place->second = source;
  };
  return by_path_.emplace(path.native(), open_new()).first->second;
}

ModelFiles::Holding ModelFiles::holds(const fs::path& path) const {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return Holding::no;
  const Identity identity(status.st_dev, status.st_ino);
  if (others_.contains(identity)) return Holding::as_another;
  return identity == first_ ? Holding::as_first : Holding::no;
}

}  // namespace tensorwire::detail::formats
