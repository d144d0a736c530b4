#pragma once

#include <cstddef>
#include <memory>

#include "io/byte_source.h"

namespace tensorwire::detail::formats {

/// Where one member's bytes lie in a zip archive.
struct ZipRange {
  std::size_t offset;
  std::size_t stored_size;
  std::size_t size;  // once inflated
  bool deflated;
};

/// The member's content, if the sizes agree with each other and with the archive's.
Result<std::shared_ptr<const ByteSource>> open_zip_member(std::shared_ptr<const ByteSource> archive,
                                                          const ZipRange& range);

}  // namespace tensorwire::detail::formats
