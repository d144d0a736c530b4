#include "io/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace tensorwire::detail::io {

Error system_error(std::string_view action) {
  return system_error(action, {errno, std::generic_category()});
}

Error system_error(std::string_view action, std::error_code problem) {
  Error error = fail(problem.value() == ENOMEM ? ErrorCode::out_of_memory : ErrorCode::io, 0,
                     "cannot ", action, ": ", problem.message());
  error.system_error = problem.value();
  return error;
}

bool have_same_content(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::ifstream first(a, std::ios::binary);
  std::ifstream second(b, std::ios::binary);
  using Iterator = std::istreambuf_iterator<char>;
  return first && second && std::equal(Iterator(first), Iterator(), Iterator(second), Iterator());
}

Result<std::vector<std::string>> names_in_folder(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder / ".", problem), end;
       !problem && entry != end; entry.increment(problem)) {
    names.push_back(entry->path().filename());
  }
  // A folder may allow writing and no listing.
  if (problem && problem != std::errc::no_such_file_or_directory &&
      problem != std::errc::permission_denied) {
    return system_error("open the folder", problem);
  }
  std::ranges::sort(names);
  return names;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

Result<File> File::open_for_reading(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return system_error("open the file");
  return File(descriptor);
}

std::optional<std::size_t> File::regular_size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return static_cast<std::size_t>(status.st_size);
}

Status File::read_at(std::size_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_error("read the file");
    if (count == 0) {
      return fail(ErrorCode::io, offset, "expected ", out.size(),
                  " more bytes, found the end of the file: it shrank while it was read");
    }
    offset += static_cast<std::size_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
  return {};
}

Result<std::size_t> File::read_some(std::span<std::byte> out) const {
  while (true) {
    const ssize_t count = read(descriptor_, out.data(), out.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) return system_error("read the file");
  }
}

Status File::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return system_error("write the file");
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
  return {};
}

Result<Mapping> File::map(std::size_t offset, std::size_t size) const {
  if (size == 0) return Mapping();
  const std::size_t before = offset % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t length = before + size;
  void* start = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor_,
                     static_cast<off_t>(offset - before));
  if (start == MAP_FAILED) return system_error("map the file");
  return Mapping{Bytes(static_cast<const std::byte*>(start) + before, size),
                 std::shared_ptr<void>(start, [length](void* pages) { munmap(pages, length); }),
                 true};
}

}  // namespace tensorwire::detail::io
