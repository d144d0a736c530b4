#include "io/replace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <string>
#include <system_error>
#include <utility>

#include "io/file.h"

namespace tensorwire::detail {
namespace {

Sink sink_of(const File& file) {
  return [descriptor = file.descriptor()](Bytes bytes) -> Status {
    while (!bytes.empty()) {
      const ssize_t count = write(descriptor, bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return system_error("write the file");
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    }
    return {};
  };
}

// Unlike canonical(), this also follows a link to a file that does not exist yet.
std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int max_links = 40;
  std::error_code not_a_link;
  for (int i = 0; i < max_links; ++i) {
    const std::filesystem::path target = std::filesystem::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / target;
  }
  return path;
}

// A file that disappears unless it is committed. Where the system allows, it has no name until
// then, so that a killed process leaves nothing behind either.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path target)
      : target_(std::move(target)),
        folder_(target_.has_parent_path() ? target_.parent_path() : ".") {}
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    if (!name_.empty()) unlink(name_.c_str());
  }

  const File& file() const { return file_; }

  Status create(mode_t mode) {
#ifdef O_TMPFILE
    file_ = File(open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
    if (file_.descriptor() >= 0 && access(descriptor_path().c_str(), F_OK) == 0) return {};
#endif
    return take_unused_name([&](const char* name) {
      const int descriptor = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
      if (descriptor >= 0) file_ = File(descriptor);
      return descriptor >= 0;
    });
  }

  Status commit() {
    if (fsync(file_.descriptor()) != 0) return system_error("write the file to the disk");
    if (name_.empty()) {
      const std::string unnamed = descriptor_path();
      TW_TRY(take_unused_name([&](const char* name) {
        return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
      }));
    }
    if (std::rename(name_.c_str(), target_.c_str()) != 0) return system_error("replace the file");
    name_.clear();
    // The new file is in place, so a folder that cannot be synced is no failure to report.
    if (const auto folder = File::open_for_reading(folder_)) fsync(folder->descriptor());
    return {};
  }

 private:
  std::string descriptor_path() const {
    return "/proc/self/fd/" + std::to_string(file_.descriptor());
  }

  template <class Claim>
  Status take_unused_name(Claim claim) {
    for (auto stamp = std::chrono::steady_clock::now().time_since_epoch().count();; ++stamp) {
      std::filesystem::path name = folder_ / (".tensorwire-" + std::to_string(stamp) + ".tmp");
      if (claim(name.c_str())) {
        name_ = std::move(name);
        return {};
      }
      if (errno != EEXIST) return system_error("create a file in its folder");
    }
  }

  std::filesystem::path target_;
  std::filesystem::path folder_;
  std::filesystem::path name_;
  File file_{-1};
};

// Only root may give a file away, and some file systems have no permissions to set.
void copy_owner_and_permissions(const struct stat& old, const File& file) {
  const bool same_group = fchown(file.descriptor(), old.st_uid, old.st_gid) == 0 ||
                          fchown(file.descriptor(), static_cast<uid_t>(-1), old.st_gid) == 0;
  // What the old group could do must not pass to another.
  fchmod(file.descriptor(), old.st_mode & (same_group ? 0777U : 0707U));
}

}  // namespace

Status replace_file(const std::filesystem::path& path,
                    const std::function<Status(const Sink&)>& produce) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return system_error("open the file");
  if (exists && !S_ISREG(old.st_mode)) {
    const File stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (stream.descriptor() < 0) return system_error("open the file");
    return produce(sink_of(stream));
  }
  // A rename needs only the folder's permission, and would replace a read-only file.
  if (exists && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    return system_error("write the file");
  }

  PendingFile pending(follow_links(path));
  TW_TRY(pending.create(exists ? 0600 : 0666));
  if (exists) copy_owner_and_permissions(old, pending.file());
  TW_TRY(produce(sink_of(pending.file())));
  return pending.commit();
}

}  // namespace tensorwire::detail
