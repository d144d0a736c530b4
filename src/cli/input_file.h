#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>

namespace tensorwire::cli {

/// Protobuf reads nothing larger.
inline constexpr std::size_t largest_message = 0x7fffffff;

/// The content of a file, or of standard input for "-". A regular file is mapped, so only the parts
/// that are looked at are read.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  std::string_view content() const { return content_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view content_;
};

bool is_npy(std::string_view content);

/// The file to read for a command's argument: for a SavedModel folder, the model in it.
std::filesystem::path file_named_by(const std::filesystem::path& argument);

}  // namespace tensorwire::cli
