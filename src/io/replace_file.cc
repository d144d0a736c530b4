#include "io/replace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <string>
#include <system_error>
#include <utility>

#include "core/text.h"
#include "io/access_rights.h"
#include "io/file.h"
#include "io/inside_folder.h"

namespace tensorwire::detail::io {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// The process whose descriptor `path` is, as /dev/fd/1 and /proc/self/fd/1 are; else empty.
fs::path process_of_descriptor(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(folder_of(path), ignored);
  if (!folder.native().starts_with("/proc/") || folder.filename() != "fd") return {};
  return *std::next(folder.begin(), 2);
}

// Unlike canonical(), this follows a link to a file that does not exist yet, and stops at a
// descriptor, whose link only says what the file was once called.
fs::path follow_links(fs::path path) {
  constexpr int max_links = 40;
  std::error_code not_a_link;
  for (int i = 0; i < max_links; ++i) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link || !process_of_descriptor(path).empty()) break;
    path = path.parent_path() / target;
  }
  return path;
}

// The link of a snapshot, which a link of the user's may lead to in turn.
fs::path last_link_before_blobs(fs::path path) {
  for (std::error_code problem;;) {
    const fs::path next = path.parent_path() / fs::read_symlink(path, problem);
    if (problem || !is_symlink(next, problem) ||
        fs::canonical(folder_of(next), problem).filename() == "blobs") {
      return path;
    }
    path = next;
  }
}

// Our own descriptor is shared, and not opened again, so that its position and mode hold.
int open_descriptor(const fs::path& path, const fs::path& process) {
  if (std::error_code ignored; process != fs::read_symlink("/proc/self", ignored)) {
    return open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  }
  const std::string name = path.filename();
  int number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return fcntl(number, F_DUPFD_CLOEXEC, 0);
}

constexpr std::size_t worth_a_call = std::size_t{64} << 10;

}  // namespace

struct OutputFile::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (!name.empty()) unlink(name.c_str());
  }

  // Where the system allows, the file has no name, so that a killed process leaves nothing behind.
  Status create_temporary(mode_t mode) {
#ifdef O_TMPFILE
    file = File(open(folder_of(target).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
    if (file.descriptor() >= 0 && access(descriptor_path().c_str(), F_OK) == 0) return {};
#endif
    return take_unused_name([&](const char* unused) {
      const int descriptor = open(unused, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
      if (descriptor >= 0) file = File(descriptor);
      return descriptor >= 0;
    });
  }

  template <class Take>
  Status take_unused_name(Take take) {
    for (auto stamp = std::chrono::steady_clock::now().time_since_epoch().count();; ++stamp) {
      fs::path unused = folder_of(target) / (".tensorwire-" + std::to_string(stamp) + ".tmp");
      if (take(unused.c_str())) {
        name = std::move(unused);
        return {};
      }
      if (errno != EEXIST) return system_error("create a file in its folder");
    }
  }

  std::string descriptor_path() const {
    return "/proc/self/fd/" + std::to_string(file.descriptor());
  }

  Status write_now(Bytes bytes) const {
    if (observer) TW_TRY(observer(bytes.size()));
    return file.write(bytes);
  }

  Status flush() {
    TW_TRY(write_now(bytes_of(gathered)));
    gathered.clear();
    return {};
  }

  // Whatever stops the kernel, reading and writing either works or gives the cause.
  Status copy_waiting_range() {
    if (waiting.size >= worth_a_call) TW_TRY(flush());
    while (waiting.size >= worth_a_call && kernel_copies) {
      const std::size_t size = std::min(waiting.size, std::size_t{64} << 20);
      if (observer) TW_TRY(observer(size));
      auto from = static_cast<off64_t>(waiting.offset);
      const ssize_t count =
          copy_file_range(waiting.file->descriptor(), &from, file.descriptor(), nullptr, size, 0);
      kernel_copies = count > 0;
      if (count > 0) waiting.advance(static_cast<std::size_t>(count));
    }
    while (waiting.size != 0) {
      const std::size_t size = std::min(waiting.size, 4 * worth_a_call);
      gathered.resize(gathered.size() + size);
      TW_TRY(waiting.file->read_at(waiting.offset,
                                   std::as_writable_bytes(std::span(gathered).last(size))));
      waiting.advance(size);
      if (gathered.size() >= worth_a_call) TW_TRY(flush());
    }
    return {};
  }

  // A range of another file that comes after the gathered bytes, and may still grow.
  struct Range {
    std::shared_ptr<const File> file;
    std::size_t offset = 0;
    std::size_t size = 0;

    void advance(std::size_t count) {
      offset += count;
      size -= count;
    }
  };

  fs::path target;  // empty if the file is written in place
  fs::path name;    // of the temporary file, once it has one
  File file{-1};
  std::string gathered;
  Range waiting;
  bool kernel_copies = true;
  std::size_t given = 0;
  std::function<Status(std::size_t)> observer;
};

OutputFile::OutputFile(std::unique_ptr<State> state) : state_(std::move(state)) {}
OutputFile::OutputFile(OutputFile&& other) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&& other) noexcept = default;
OutputFile::~OutputFile() = default;

Result<OutputFile> OutputFile::create(const fs::path& path, fs::perms permissions) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) return system_error("open the file");

  auto state = std::make_unique<State>();
  fs::path target = follow_links(path);
  const bool is_blob = exists && is_cache_blob(target);
  if (is_blob && target == path) {
    return fail(
        ErrorCode::unsupported, 0,
        "it is a blob of a model cache, which several snapshots may share; write elsewhere");
  }
  if (is_blob) target = last_link_before_blobs(path);
  const fs::path process = exists ? process_of_descriptor(target) : fs::path();
  if (!process.empty() || (exists && !S_ISREG(old.st_mode))) {
    const int descriptor = process.empty() ? open(path.c_str(), O_WRONLY | O_CLOEXEC)
                                           : open_descriptor(target, process);
    if (descriptor < 0) return system_error("open the file");
    state->file = File(descriptor);
    return OutputFile(std::move(state));
  }
  // A rename needs only the folder's permission, and would replace a read-only file.
  if (exists && !is_blob && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) {
    return system_error("write the file");
  }

  // The working folder may change before the file is committed.
  std::error_code problem;
  state->target = fs::absolute(target, problem);
  if (problem) return system_error("open the file", problem);
  TW_TRY(state->create_temporary(exists ? 0600 : static_cast<mode_t>(permissions)));
  if (exists) copy_access_rights(path, state->file);
  return OutputFile(std::move(state));
}

Status OutputFile::write(Bytes bytes) {
  if (bytes.empty()) return {};
  if (state_->waiting.size != 0) TW_TRY(state_->copy_waiting_range());
  state_->given += bytes.size();
  if (bytes.size() >= worth_a_call) {
    TW_TRY(state_->flush());
    return state_->write_now(bytes);
  }
  state_->gathered += as_chars(bytes);
  return state_->gathered.size() >= worth_a_call ? state_->flush() : Status();
}

Status OutputFile::copy(const ByteSource& source, std::size_t offset, std::size_t size) {
  if (const auto* const in_file = dynamic_cast<const FileSource*>(&source)) {
    auto file = in_file->file();
    TW_TRY(file);
    State::Range& waiting = state_->waiting;
    if (waiting.file != *file || waiting.offset + waiting.size != offset) {
      TW_TRY(state_->copy_waiting_range());
      waiting = {std::move(*file), offset};
    }
    waiting.size += size;
    state_->given += size;
    return {};
  }
  for (const std::size_t end = offset + size; offset < end; offset += worth_a_call) {
    const auto piece = source.read_string(offset, std::min(end - offset, worth_a_call));
    TW_TRY(piece);
    TW_TRY(write(bytes_of(*piece)));
  }
  return {};
}

Status OutputFile::pad_to(std::size_t size) {
  const std::string zeros(size - state_->given, '\0');
  return write(bytes_of(zeros));
}

std::size_t OutputFile::size() const { return state_->given; }

void OutputFile::observe(std::function<Status(std::size_t)> observer) {
  state_->observer = std::move(observer);
}

void OutputFile::take_rights_of(const fs::path& old) { copy_access_rights(old, state_->file); }

Status OutputFile::commit(bool sync) {
  State& state = *state_;
  TW_TRY(state.copy_waiting_range());
  TW_TRY(state.flush());
  if (state.target.empty()) return {};
  if (sync && fsync(state.file.descriptor()) != 0) {
    return system_error("write the file to the disk");
  }
  if (state.name.empty()) {
    const std::string unnamed = state.descriptor_path();
    TW_TRY(state.take_unused_name([&](const char* unused) {
      return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, unused, AT_SYMLINK_FOLLOW) == 0;
    }));
  }
  if (std::rename(state.name.c_str(), state.target.c_str()) != 0) {
    return system_error("replace the file");
  }
  state.name.clear();
  if (!sync) return {};
  // The new file is in place, so a folder that cannot be synced is no failure to report.
  if (const auto folder = File::open_for_reading(folder_of(state.target))) {
    fsync(folder->descriptor());
  }
  return {};
}

Status replace_file(const fs::path& path, const std::function<Status(const Sink&)>& produce,
                    const FileOptions& options) {
  auto file = OutputFile::create(path, options.permissions);
  TW_TRY(file);
  TW_TRY(produce(file->sink()));
  return file->commit(options.sync);
}

}  // namespace tensorwire::detail::io
