#include "formats/tfrecord/record_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>

#include "io/access_rights.h"
#include "io/inside_folder.h"

namespace tensorwire::detail::formats {
namespace {

namespace fs = std::filesystem;

// The regular file that `path` leads to, which need not exist yet. It is empty for a stream. A
// link to a blob of a model cache is not followed, because other snapshots share that blob.
Result<fs::path> regular_file_behind(const fs::path& path) {
  std::error_code problem;
  if (const auto status = fs::status(path, problem); exists(status) && !is_regular_file(status)) {
    return fs::path();
  }
  // The working folder may change before the file is committed.
  fs::path target = fs::absolute(path, problem);
  if (problem) return system_error("open the file", problem);
  const bool leads_to_blob = is_cache_blob(target);
  constexpr int max_links = 40;
  for (int i = 0; i < max_links; ++i) {
    const fs::path next = fs::read_symlink(target, problem);
    if (problem) break;
    const fs::path folder = fs::canonical(target.parent_path(), problem);
    if (folder.native().starts_with("/proc/") && folder.filename() == "fd") return fs::path();
    const fs::path linked = target.parent_path() / next;
    if (leads_to_blob && fs::canonical(linked.parent_path(), problem).filename() == "blobs") break;
    target = linked;
  }
  return target;
}

// A writer holds a lock on its file. Where the file system has no locks, nobody seems to.
bool takes_writers_lock(const File& file) {
  return flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

fs::path partial_name_of(const fs::path& target, std::size_t number) {
  const std::string suffix = (number == 0 ? "" : '.' + std::to_string(number)) + ".partial";
  const std::string name = target.filename();
  return target.parent_path() / (name.substr(0, NAME_MAX - suffix.size()) + suffix);
}

}  // namespace

Result<RecordFile> RecordFile::open(const fs::path& path, bool append) {
  auto target = regular_file_behind(path);
  TW_TRY(target);
  RecordFile output;
  output.target_ = std::move(*target);
  if (append && !output.target_.empty()) {
    TW_TRY(output.open_to_append());
    return output;
  }
  // This refuses a file that must not be replaced, such as a read-only one.
  auto replacement = OutputFile::create(path);
  TW_TRY(replacement);
  if (output.target_.empty()) {
    output.stream_ = std::move(*replacement);
  } else {
    TW_TRY(output.create_partial());
  }
  return output;
}

Status RecordFile::open_to_append() {
  if (is_cache_blob(target_)) {
    return fail(ErrorCode::unsupported, 0,
                "cannot append to a blob of a model cache, which other snapshots may share");
  }
  const int descriptor = ::open(target_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) return system_error("open the file");
  file_ = File(descriptor);
  if (!takes_writers_lock(file_)) {
    Error error = fail(ErrorCode::io, 0, "cannot append: another writer has the file open");
    error.system_error = EWOULDBLOCK;
    return error;
  }
  appends_ = true;
  old_size_ = size();
  return {};
}

// A partial file that is there already holds another writer's records, so it is never written over.
Status RecordFile::create_partial() {
  const bool replaces = access(target_.c_str(), F_OK) == 0;
  first_partial_ = partial_name_of(target_, 0);
  for (std::size_t number = 0; file_.descriptor() < 0; ++number) {
    partial_ = partial_name_of(target_, number);
    const int descriptor = ::open(
        partial_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, replaces ? 0600 : 0666);
    if (descriptor < 0 && errno != EEXIST) return system_error("create a file in its folder");
    file_ = File(descriptor);
  }
  takes_writers_lock(file_);
  if (replaces) copy_access_rights(target_, file_);
  return {};
}

Status RecordFile::cut_to(std::size_t size) const {
  if (ftruncate(file_.descriptor(), static_cast<off_t>(size)) == 0) return {};
  return system_error("shorten the file");
}

Status RecordFile::write(Bytes bytes) {
  if (!stream_) return file_.write(bytes);
  TW_TRY(stream_->write(bytes));
  return stream_->commit();  // Of a stream, this only hands over what has been gathered.
}

Status RecordFile::commit() {
  if (stream_) return {};
  if (fsync(file_.descriptor()) != 0) return system_error("write the file to the disk");
  if (!partial_.empty()) {
    if (!owns(partial_)) {
      return fail(ErrorCode::io, 0, "its partial file was moved or removed while it was written");
    }
    if (std::rename(partial_.c_str(), target_.c_str()) != 0) {
      return system_error("replace the file");
    }
    partial_.clear();
  }
  // The new file is in place, so a folder that cannot be synced is no failure to report.
  if (const auto folder = File::open_for_reading(target_.parent_path())) {
    fsync(folder->descriptor());
  }
  return {};
}

void RecordFile::take_partial_name() noexcept {
#ifdef RENAME_EXCHANGE
  if (partial_.empty() || first_partial_.empty() || partial_ == first_partial_) return;
  const File earlier(::open(first_partial_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const bool is_gone = earlier.descriptor() < 0 && errno == ENOENT;
  if (!is_gone && !(earlier.regular_size() && takes_writers_lock(earlier))) return;
  if (owns(partial_) && renameat2(AT_FDCWD, partial_.c_str(), AT_FDCWD, first_partial_.c_str(),
                                  is_gone ? RENAME_NOREPLACE : RENAME_EXCHANGE) == 0) {
    partial_.swap(first_partial_);
    first_partial_.clear();
  }
#endif
}

Status RecordFile::discard() {
  if (stream_) return {};
  if (appends_) return cut_to(old_size_);
  if (owns(partial_) && unlink(partial_.c_str()) != 0) return system_error("remove the file");
  partial_.clear();
  return {};
}

void RecordFile::unlock() const noexcept {
  if (!stream_) flock(file_.descriptor(), LOCK_UN);
}

bool RecordFile::owns(const fs::path& name) const noexcept {
  struct stat named{};
  struct stat ours{};
  return lstat(name.c_str(), &named) == 0 && fstat(file_.descriptor(), &ours) == 0 &&
         named.st_dev == ours.st_dev && named.st_ino == ours.st_ino;
}

}  // namespace tensorwire::detail::formats
