#include "io/replace_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <set>
#include <thread>

#include "core/text.h"

// A staging folder holds:
//
//   new/      the new files
//   old/      the old files, as hard links; for an old symbolic link, one that leads where it did
//   kept/     the old symbolic links as they were spelled
//   current   a link to old or to new
//   names     the names that may be links through `current`, each with a NUL after it
namespace tensorwire::detail::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_start = ".tensorwire-";
constexpr std::string_view staging_end = ".staging";

// Whether anything has this name, be it a link that leads nowhere.
Result<bool> is_taken(const fs::path& path) {
  if (struct stat status{}; lstat(path.c_str(), &status) == 0) return true;
  if (errno == ENOENT) return false;
  return system_error("open the folder");
}

Status move_entry(const fs::path& from, const fs::path& to) {
  return std::rename(from.c_str(), to.c_str()) == 0 ? Status() : system_error("replace the file");
}

Status remove_entry(const fs::path& path) {
  if (unlink(path.c_str()) == 0 || errno == ENOENT) return {};
  return system_error("remove " + printable(path.filename().native()));
}

Status make_parent(const fs::path& path) {
  std::error_code problem;
  create_directories(path.parent_path(), problem);
  return problem ? system_error("create a folder", problem) : Status();
}

Error cannot_link() {
  return extended(system_error("make the links that replace several files at once"),
                  "; write to a new path");
}

Status make_link(const fs::path& target, const fs::path& path) {
  TW_TRY(make_parent(path));
  return symlink(target.c_str(), path.c_str()) == 0 ? Status() : cannot_link();
}

// A folder that may be written but not read cannot be synced, and some file systems sync none.
Status sync_folder(const fs::path& folder) {
  const File file(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (file.descriptor() >= 0 && fsync(file.descriptor()) == 0) return {};
  if (errno == EACCES || errno == EINVAL || errno == ENOTSUP || errno == ENOENT) return {};
  return system_error("write the folder to the disk");
}

// Syncs `root`, and every folder between it and the names.
Status sync_folders(const fs::path& root, const std::vector<fs::path>& names) {
  std::set<fs::path> folders{""};
  for (fs::path name : names) {
    while (folders.insert(name = name.parent_path()).second) continue;
  }
  for (const fs::path& folder : folders) TW_TRY(sync_folder(root / folder));
  return {};
}

// The lock lasts as long as the result, which is no open file if it could not be had. The wait is
// bounded, because the lock may be held by whoever started this process.
File lock_folder(const fs::path& folder, int attempts) {
  File file(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  while (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || --attempts == 0) return File(-1);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return file;
}

constexpr int patient_attempts = 300;

Result<std::vector<fs::path>> linked_names(const fs::path& staging) {
  std::vector<fs::path> names;
  const auto file = File::open_for_reading(staging / "names");
  if (!file && file.error().system_error == ENOENT) return names;
  if (!file) return file.error();
  const auto size = file->regular_size();
  if (!size) return system_error("read the file");
  std::string text(*size, '\0');
  TW_TRY(file->read_at(0, std::as_writable_bytes(std::span(text))));
  for (std::size_t at = 0; at < text.size(); at += names.back().native().size() + 1)
    names.emplace_back(&text[at]);
  return names;
}

// Puts in the place of each link through `current` what it leads to. That finishes a switch, or
// undoes it, and changes nothing that a reader sees.
Status replace_links(const fs::path& staging) {
  const auto names = linked_names(staging);
  TW_TRY(names);
  if (names->empty()) return {};
  std::error_code problem;
  const fs::path side = read_symlink(staging / "current", problem);
  if (problem) return system_error("read a link", problem);
  for (const fs::path& name : *names) {
    const fs::path path = staging.parent_path() / name;
    const fs::path target = read_symlink(path, problem);
    if (problem == std::errc::invalid_argument || problem == std::errc::no_such_file_or_directory)
      continue;
    if (problem) return system_error("read a link", problem);
    if (std::ranges::find(target, staging.filename()) == target.end()) continue;
    const auto was_link = side == "old" ? is_taken(staging / "kept" / name) : false;
    TW_TRY(was_link);
    const fs::path source = staging / (*was_link ? "kept" : side) / name;
    const auto exists = is_taken(source);
    TW_TRY(exists);
    TW_TRY(*exists ? move_entry(source, path) : remove_entry(path));
  }
  return sync_folders(staging.parent_path(), *names);
}

// A staging folder that links still lead through has to stay.
void clear_away(const fs::path& staging) {
  std::error_code problem;
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (!replace_links(staging) || !remove_entry(staging / "names")) continue;
    remove_all(staging, problem);
    if (!problem) return;
  }
}

void clear_away_abandoned(const fs::path& folder) {
  const auto names = names_in_folder(folder);
  if (!names) return;
  for (const std::string& name : *names) {
    if (!FileSet::is_temporary(name) || !name.ends_with(staging_end)) continue;
    const fs::path staging = folder / name;
    struct stat status{};
    if (lstat(staging.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
        status.st_uid != geteuid())
      continue;
    if (const File lock = lock_folder(staging, 1); lock.descriptor() >= 0) clear_away(staging);
  }
}

}  // namespace

FileSet::FileSet(const fs::path& folder, fs::perms permissions)
    : folder_(folder.empty() ? "." : folder), permissions_(permissions | fs::perms::owner_all) {}

FileSet::~FileSet() {
  try {
    if (!staging_.empty()) clear_away(staging_);
    for (auto path = added_.rbegin(); path != added_.rend(); ++path) std::remove(path->c_str());
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next FileSet clears up.
  }
}

bool FileSet::is_temporary(const fs::path& name) {
  return name.filename().native().starts_with(temporary_start);
}

Status FileSet::make_staging_folder() {
  std::error_code problem;
  folder_ = absolute(folder_, problem);
  if (!problem) folder_ = weakly_canonical(folder_, problem);
  if (problem) return system_error("open the folder", problem);
  if (!folder_.has_filename()) folder_ = folder_.parent_path();
  const auto exists = is_taken(folder_);
  TW_TRY(exists);
  is_new_ = !*exists;

  const fs::path home = is_new_ ? folder_.parent_path() : folder_;
  const File lock = lock_folder(home, patient_attempts);
  if (lock.descriptor() >= 0) clear_away_abandoned(home);
  for (auto stamp = std::chrono::steady_clock::now().time_since_epoch().count();; ++stamp) {
    fs::path unused = home / std::string(temporary_start).append(std::to_string(stamp));
    unused += staging_end;
    if (mkdir(unused.c_str(), 0777) == 0) {
      staging_ = std::move(unused);
      break;
    }
    if (errno != EEXIST) return system_error("create a file in its folder");
  }
  staging_lock_ = lock_folder(staging_, 1);
  if (mkdir((staging_ / "new").c_str(), static_cast<mode_t>(permissions_)) == 0) return {};
  return system_error("create a folder");
}

Result<fs::path> FileSet::stage(const fs::path& name) {
  if (staging_.empty()) TW_TRY(make_staging_folder());
  if (name.has_parent_path()) TW_TRY(add_folder(name.parent_path(), permissions_));
  return staging_ / "new" / name;
}

Status FileSet::add_folder(const fs::path& name, fs::perms permissions) {
  if (std::ranges::find(folders_, name) != folders_.end()) return {};
  const auto path = stage(name);
  TW_TRY(path);
  folders_.push_back(name);
  const auto mode = static_cast<mode_t>(permissions | fs::perms::owner_all);
  // If the name were a link, the files in the folder would be written wherever that leads.
  return mkdir(path->c_str(), mode) == 0 ? Status() : system_error("create a folder");
}

Status FileSet::add_link(const fs::path& name, const fs::path& target) {
  const auto path = stage(name);
  TW_TRY(path);
  written_.push_back(name);
  return symlink(target.c_str(), path->c_str()) == 0 ? Status() : system_error("create a link");
}

Status FileSet::write(const fs::path& name, fs::perms permissions, const Produce& produce) {
  const auto path = stage(name);
  TW_TRY(path);
  const fs::path old = folder_ / name;
  struct stat status{};
  const bool exists = stat(old.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) return system_error("open the file");
  if (exists && !S_ISREG(status.st_mode))
    return fail(ErrorCode::io, 0, "expected a regular file to replace, found something else");
  // A rename needs only the folder's permission, and would replace a read-only file.
  if (std::error_code ignored; exists && !is_symlink(old, ignored) &&
                               faccessat(AT_FDCWD, old.c_str(), W_OK, AT_EACCESS) != 0) {
    return system_error("write the file");
  }
  auto file = OutputFile::create(
      *path, exists ? fs::perms::owner_read | fs::perms::owner_write : permissions);
  TW_TRY(file);
  if (exists) file->take_rights_of(old);
  TW_TRY(produce(*file));
  written_.push_back(name);
  return file->commit();
}

// Makes all that a switch needs, inside the staging folder.
Status FileSet::link_through_current(const std::vector<fs::path>& names) const {
  std::string list;
  for (const fs::path& name : names) {
    const fs::path path = folder_ / name;
    const fs::path old = staging_ / "old" / name;
    std::error_code problem;
    const fs::path parent = canonical(path.parent_path(), problem);
    if (problem) return system_error("open the folder", problem);
    TW_TRY(make_link(staging_.lexically_relative(parent) / "current" / name,
                     staging_ / "links" / name));
    list.append(name.native()).push_back('\0');

    const fs::path target = read_symlink(path, problem);
    if (!problem) {
      TW_TRY(make_link(target, staging_ / "kept" / name));
      TW_TRY(make_link(parent / target, old));
    } else if (problem == std::errc::invalid_argument) {
      TW_TRY(make_parent(old));
      if (link(path.c_str(), old.c_str()) != 0) return cannot_link();
    } else if (problem != std::errc::no_such_file_or_directory) {
      return system_error("read a link", problem);
    }
  }
  TW_TRY(make_link("old", staging_ / "current"));
  TW_TRY(make_link("new", staging_ / "next"));
  for (const char* side : {"old", "kept", "new"}) TW_TRY(sync_folders(staging_ / side, names));
  return replace_file(staging_ / "names", [&](const Sink& sink) { return sink(bytes_of(list)); });
}

Status FileSet::switch_together(const std::vector<fs::path>& names) const {
  TW_TRY(link_through_current(names));
  TW_TRY(sync_folder(folder_));
  for (const fs::path& name : names) TW_TRY(move_entry(staging_ / "links" / name, folder_ / name));
  TW_TRY(sync_folders(folder_, names));
  return move_entry(staging_ / "next", staging_ / "current");
}

Status FileSet::put_in_place() {
  const fs::path staged = staging_ / "new";
  for (const fs::path& name : folders_) {
    struct stat status{};
    if (stat((staged / name).c_str(), &status) != 0) return system_error("open the folder");
    if (mkdir((folder_ / name).c_str(), status.st_mode & 0777U) == 0) {
      added_.push_back(folder_ / name);
    } else if (errno != EEXIST) {
      return system_error("create a folder");
    }
  }
  // No reader looks for a file of a new name until the last file leads there.
  std::vector<fs::path> together;
  for (const std::vector<fs::path>* names : {&dropped_, &written_}) {
    for (const fs::path& name : *names) {
      const auto taken = is_taken(folder_ / name);
      TW_TRY(taken);
      if (*taken || &name == &written_.back()) {
        together.push_back(name);
      } else if (names == &written_) {
        added_.push_back(folder_ / name);
        TW_TRY(move_entry(staged / name, folder_ / name));
      }
    }
  }
  if (!added_.empty()) TW_TRY(sync_folders(folder_, written_));
  TW_TRY(together.size() == 1 ? move_entry(staged / together[0], folder_ / together[0])
                              : switch_together(together));
  added_.clear();
  // The new files are in place, so a folder that cannot be synced is no failure to report.
  static_cast<void>(together.size() == 1 ? sync_folders(folder_, together) : sync_folder(staging_));
  return {};
}

Status FileSet::commit() {
  if (written_.empty()) return {};
  if (is_new_) {
    TW_TRY(sync_folders(staging_ / "new", written_));
    TW_TRY(move_entry(staging_ / "new", folder_));
    static_cast<void>(sync_folder(folder_.parent_path()));
    return {};
  }
  const File lock = lock_folder(folder_, patient_attempts);
  const std::set<fs::path> written(written_.begin(), written_.end());
  std::erase_if(dropped_, [&](const fs::path& name) { return written.contains(name); });
  Status placed = put_in_place();
  clear_away(std::exchange(staging_, {}));
  TW_TRY(placed);
  for (const fs::path& name : stale_) {
    if (!written.contains(name)) TW_TRY(remove_entry(folder_ / name));
  }
  if (!stale_.empty()) static_cast<void>(sync_folders(folder_, stale_));
  return {};
}

}  // namespace tensorwire::detail::io
