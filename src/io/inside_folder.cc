#include "io/inside_folder.h"

#include <fcntl.h>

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

}  // namespace

Result<std::shared_ptr<const FileSource>> open_inside(const fs::path& folder,
                                                      const std::optional<fs::path>& linked_folder,
                                                      const std::string& location,
                                                      FileSource::Maps maps) {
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
  if (linked_folder && climbs_out(target.lexically_relative(root))) {
    root = fs::canonical(*linked_folder, problem);
  }
  const fs::path inside = target.lexically_relative(root);
  if (problem || climbs_out(inside)) return outside_folder("one that leaves it by a symbolic link");

  auto file = open_without_links(root, inside);
  TW_TRY(file);
  const std::optional<std::size_t> size = file->regular_size();
  if (!size) return fail(ErrorCode::io, 0, "expected a regular file, found something else");
  return std::make_shared<const FileSource>(std::move(*file), *size, maps);
}

}  // namespace tensorwire::detail::io
