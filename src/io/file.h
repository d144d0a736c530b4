#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "core/status.h"
#include "tensorwire/types/input.h"

namespace tensorwire::detail::io {

/// An `io` error that reads "cannot <action>: <what errno says>".
[[gnu::cold]] Error system_error(std::string_view action);
[[gnu::cold]] Error system_error(std::string_view action, std::error_code problem);

/// False if either cannot be read.
bool have_same_content(const std::filesystem::path& a, const std::filesystem::path& b);

/// The names in a folder, in order; none if there is no such folder, or it may not be listed.
Result<std::vector<std::string>> names_in_folder(const std::filesystem::path& folder);

/// Bytes that stay where they are for as long as `owner` lives.
struct Mapping {
  Bytes bytes;
  std::shared_ptr<const void> owner;
  bool is_file = false;  // they are a file's own pages
};

/// An open file descriptor. Errors do not name the file: callers add that.
class File {
 public:
  explicit File(int descriptor) noexcept : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  static Result<File> open_for_reading(const std::filesystem::path& path);

  int descriptor() const noexcept { return descriptor_; }

  /// The size of a regular file; nothing for a pipe, a device or a folder.
  std::optional<std::size_t> regular_size() const;

  /// Fills all of `out`. A file that ends sooner is an error.
  Status read_at(std::size_t offset, std::span<std::byte> out) const;

  /// Reads from the descriptor's own position, as a pipe needs. It gives 0 only at the end.
  Result<std::size_t> read_some(std::span<std::byte> out) const;

  Status write(Bytes bytes) const;

  /// Maps a range that lies inside the file, read-only.
  Result<Mapping> map(std::size_t offset, std::size_t size) const;

 private:
  int descriptor_;
};

}  // namespace tensorwire::detail::io
