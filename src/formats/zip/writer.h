#pragma once

#include <string>
#include <string_view>

#include "formats/zip/zip.h"
#include "io/replace_file.h"

namespace tensorwire::detail::formats {

/// Writes an archive whose members start at multiples of 64 bytes.
class ZipWriter {
 public:
  explicit ZipWriter(OutputFile& out) : out_(out) {}

  /// The caller writes the member's stored bytes next.
  Status start_member(std::string_view name, const ZipDescription& description);

  Status finish(const std::string& comment);

 private:
  OutputFile& out_;
  std::string directory_;
  std::size_t count_ = 0;
};

}  // namespace tensorwire::detail::formats
