#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/file.h"
#include "io/replace_file.h"

namespace tensorwire::detail::io {

/// Files of one folder that change together. Whatever fails, and even if the process is killed,
/// their names lead to all the old files or to all the new ones. Other files are never touched.
///
/// The new files are written in a hidden *staging folder*. If the folder is new, one rename puts it
/// in place. Otherwise each name that is taken becomes, for a moment, a symbolic link through the
/// link `current` in the staging folder, which leads to the old files. One rename turns `current`
/// to the new files, and those then take the place of the links. If a kill leaves links behind,
/// they still work, and the next FileSet of that folder finishes the job.
///
/// Names are relative to the folder. A name that is a link is replaced, and never written through.
class FileSet {
 public:
  /// A folder that does not exist yet gets `permissions`, less the umask.
  explicit FileSet(const std::filesystem::path& folder,
                   std::filesystem::perms permissions = std::filesystem::perms::all);
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;
  ~FileSet();

  /// Whether a file or a folder of this name is one that a writer of ours has left behind.
  static bool is_temporary(const std::filesystem::path& name);

  /// The file that leads a reader to the others must be written last. A file that replaces another
  /// keeps that one's access rights.
  Status write(const std::filesystem::path& name, std::filesystem::perms permissions,
               const Produce& produce);
  Status add_link(const std::filesystem::path& name, const std::filesystem::path& target);
  Status add_folder(const std::filesystem::path& name, std::filesystem::perms permissions);

  /// For a file that must never be seen beside the new ones.
  void remove_at_once(const std::filesystem::path& name) { dropped_.push_back(name); }
  /// These go in the order given, once the new files are in place, unless they are among those.
  void remove_afterwards(const std::filesystem::path& name) { stale_.push_back(name); }

  bool empty() const { return written_.empty() && dropped_.empty() && stale_.empty(); }

  Status commit();

 private:
  Status make_staging_folder();
  Result<std::filesystem::path> stage(const std::filesystem::path& name);
  Status put_in_place();
  Status link_through_current(const std::vector<std::filesystem::path>& names) const;
  Status switch_together(const std::vector<std::filesystem::path>& names) const;

  std::filesystem::path folder_;
  std::filesystem::perms permissions_;
  bool is_new_ = false;
  std::filesystem::path staging_;
  File staging_lock_{-1};  // tells other writers that the staging folder is in use
  std::vector<std::filesystem::path> folders_, written_, dropped_, stale_;
  std::vector<std::filesystem::path> added_;  // to the folder, by a commit that has yet to succeed
};

}  // namespace tensorwire::detail::io
