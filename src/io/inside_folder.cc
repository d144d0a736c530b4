#include "io/inside_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <vector>

#include <system_error>

namespace tensorwire::detail::io {
namespace {

namespace fs = std::filesystem;

bool climbs_out(const fs::path& relative) { return relative.empty() || *relative.begin() == ".."; }

Error outside_folder(const char* found) {
  return fail(ErrorCode::invalid_tensor, 0, "expected a location inside the model's folder, found ",
              found);
}

// `inside` has no links, so one met now was put there since, and is refused. Without O_NONBLOCK,
// opening a named pipe would wait for a writer.
Result<File> open_without_links(const fs::path& root, const fs::path& inside) {
  auto file = File::open_for_reading(root);
  for (const fs::path& part : inside) {
    TW_TRY(file);
    const int descriptor =
        openat(file->descriptor(), part.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0) return system_error("open the file");
    file = File(descriptor);
  }
  return file;
}

// The folder CACHE/models--ORG--NAME holds a repository's `snapshots` and its `blobs`.
bool is_repository(const fs::path& folder) {
  const std::string name = folder.filename();
  return name.starts_with("models--") || name.starts_with("datasets--") ||
         name.starts_with("spaces--");
}

// A newer cache keeps blobs for all its repositories in CACHE/blobs/XX, and marks that folder.
bool is_shared_store(const fs::path& folder) {
  std::error_code ignored;
  return folder.filename() == "blobs" && exists(folder / ".huggingface-shared-blobs", ignored);
}

// The folders of blobs that a folder of a snapshot may link into; none for any other folder.
std::vector<fs::path> blob_folders_of(fs::path folder) {
  for (; folder.has_relative_path(); folder = folder.parent_path()) {
    const fs::path repository = folder.parent_path();
    if (folder.filename() != "snapshots" || !is_repository(repository)) continue;
    const fs::path store = repository.parent_path() / "blobs";
    if (is_shared_store(store)) return {repository / "blobs", store};
    return {repository / "blobs"};
  }
  return {};
}

}  // namespace

bool is_cache_blob(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(path, ignored).parent_path();
  return (folder.filename() == "blobs" && is_repository(folder.parent_path())) ||
         is_shared_store(folder.parent_path());
}

Result<File> open_inside(const fs::path& folder, const std::optional<fs::path>& linked_folder,
                         const std::string& location) {
  const fs::path relative(location);
  if (location.find('\0') != std::string::npos) return outside_folder("a NUL in it");
  if (relative.is_absolute()) return outside_folder("an absolute path");
  if (climbs_out(relative.lexically_normal())) {
    return outside_folder("one that leaves it by \"..\"");
  }

  std::error_code problem;
  fs::path root = fs::canonical(folder, problem);
  const fs::path target = problem ? fs::path() : fs::canonical(root / relative, problem);
  if (problem) return system_error("open the file", problem);
  if (climbs_out(target.lexically_relative(root))) {
    // The folders of blobs are not resolved, so that a link in their place leads nowhere.
    std::vector<fs::path> others = blob_folders_of(root);
    if (linked_folder) others.push_back(fs::canonical(*linked_folder, problem));
    const auto holder = std::ranges::find_if(others, [&](const fs::path& other) {
      return !other.empty() && !climbs_out(target.lexically_relative(other));
    });
    if (holder == others.end()) return outside_folder("one that leaves it by a symbolic link");
    root = *holder;
  }

  auto file = open_without_links(root, target.lexically_relative(root));
  TW_TRY(file);
  if (file->regular_size()) return file;
  return fail(ErrorCode::io, 0, "expected a regular file, found something else");
}

}  // namespace tensorwire::detail::io
