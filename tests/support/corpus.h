#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.h"
#include "support/outcome.h"

namespace tensorwire::test {

inline std::filesystem::path own_data() {
  return std::filesystem::path(TENSORWIRE_SOURCE_DIR) / "tests" / "data";
}

/// Cases that hold other people's files. They lie beside the checkout, if they are there at all.
inline std::filesystem::path outside_data() {
  return std::filesystem::path(TENSORWIRE_SOURCE_DIR).parent_path() / "shared" / "conformance";
}

/// The rows of a tab-separated table, less its heading.
inline std::vector<std::vector<std::string>> read_table(const std::filesystem::path& path) {
  std::istringstream lines(file_content(path));
  std::vector<std::vector<std::string>> rows;
  std::string line;
  for (std::getline(lines, line); std::getline(lines, line);) {
    std::istringstream cells(line);
    auto& row = rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) row.push_back(cell);
  }
  return rows;
}

/// zlib's CRC-32 of the elements, in hex. Cross builds have no zlib to link.
inline std::string checksum(const TensorView& tensor) {
  static const auto table = [] {
    std::vector<std::uint32_t> remainders(256);
    for (std::uint32_t i = 0; i < 256; ++i) {
      remainders[i] = i;
      for (int bit = 0; bit < 8; ++bit) {
        remainders[i] = remainders[i] >> 1 ^ (remainders[i] & 1) * 0xedb88320;
      }
    }
    return remainders;
  }();
  std::uint32_t crc = UINT32_MAX;
  for (const char byte : element_bytes(tensor)) {
    crc = crc >> 8 ^ table[(crc ^ static_cast<std::uint8_t>(byte)) & 0xff];
  }
  char hex[9];
  std::snprintf(hex, sizeof(hex), "%08x", ~crc);
  return hex;
}

}  // namespace tensorwire::test
