#pragma once

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>

inline std::string read_file(const std::filesystem::path& path) {
  std::string content(std::filesystem::file_size(path), '\0');
  if (!std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content))) {
    throw std::runtime_error("cannot read " + path.string());
  }
  return content;
}
