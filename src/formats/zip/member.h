#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "codec/elements/checksum.h"
#include "io/byte_source.h"

namespace tensorwire::detail::formats {

/// The number of the extra field that holds a member's 64-bit sizes and offset.
inline constexpr std::uint16_t zip64_extra = 1;

/// The CRC-32 that zip files have.
Checksum zip_checksum();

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
