#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codec/elements/allowance.h"
#include "formats/tensors/expected_checksum.h"
#include "formats/zip/member.h"

// Zip libraries hide where a member lies and whether members overlap. We need both, to map members
// and to refuse an archive that unpacks the same bytes again and again.
namespace tensorwire::detail::formats {

/// What the directory says of a member, besides its name and its place.
struct ZipDescription {
  std::uint32_t crc = 0;
  std::uint64_t size = 0;
  std::uint64_t stored_size = 0;
  std::uint16_t method = 0;                   // stored
  std::uint16_t flags = 0x800;                // the name is UTF-8
  std::uint32_t time = 0x21U << 16;           // the first day of 1980
  std::uint8_t system = 3;                    // Unix
  std::uint32_t attributes = 0100644U << 16;  // a plain file
};

struct ZipDirectory {
  struct Member {
    std::string name;
    /// Its bytes, inflated as they are read if need be, or why they cannot be had.
    Result<Content> content;
    std::uint32_t crc;
    ZipDescription description;
    /// Where its stored bytes start in the archive, or why that is not known.
    Result<std::size_t> offset;
  };

  std::vector<Member> members;  // in the directory's order; a name may repeat
  std::vector<Member> litter;   // folders, and the side files that macOS adds
  std::string comment;
};

Result<ZipDirectory> read_zip_directory(const Content& file, const Limits& limits);

inline std::shared_ptr<const ExpectedChecksum> expected_zip_checksum(std::uint32_t crc,
                                                                     const ByteSource& member) {
  return std::make_shared<const ExpectedChecksum>(zip_checksum(), crc, false, 0, member.size());
}

}  // namespace tensorwire::detail::formats
