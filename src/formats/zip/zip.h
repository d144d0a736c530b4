#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codec/elements/allowance.h"
#include "formats/npz/npz.h"
#include "formats/tensors/expected_checksum.h"

// Zip libraries hide where a member lies and whether members overlap. We need both, to map members
// and to refuse an archive that unpacks the same bytes again and again.
namespace tensorwire::detail::formats {

struct ZipDirectory {
  struct Member {
    std::string name;
    /// Its bytes, inflated as they are read if need be, or why they cannot be had.
    Result<Content> content;
    std::uint32_t crc;
  };

  std::vector<Member> members;  // in the directory's order; a name may repeat
  std::string comment;
};

/// Folders, and the side files that macOS adds, are left out.
Result<ZipDirectory> read_zip_directory(const Content& file, const Limits& limits);

inline std::shared_ptr<const ExpectedChecksum> expected_zip_checksum(std::uint32_t crc,
                                                                     const ByteSource& member) {
  return std::make_shared<const ExpectedChecksum>(zip_checksum(), crc, false, 0, member.size());
}

}  // namespace tensorwire::detail::formats
