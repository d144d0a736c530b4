#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codec/elements/checksum.h"
#include "formats/many_tensors.h"

namespace tensorwire::detail::formats {

/// The number of the extra field that holds a member's 64-bit sizes and offset.
inline constexpr std::uint16_t zip64_extra = 1;

/// The CRC-32 that zip files have.
Checksum zip_checksum();

struct NpzIndex {
  struct Member {
    std::string name;  // less ".npy"
    /// The .npy file, inflated as it is read if need be.
    Result<std::shared_ptr<const ByteSource>> content;
    std::uint32_t crc = 0;
  };

  std::vector<Member> members;
  Metadata metadata;  // from a comment that is a JSON object of strings
};

/// Lists the arrays in a zip archive. One that has other files and no array is named and refused.
Result<NpzIndex> read_npz(const std::shared_ptr<const ByteSource>& file, std::size_t max_tensors);

/// Members are stored, with their values at multiples of 64 bytes.
Status write_npz(std::span<const TensorToSave> tensors, const Metadata& metadata, const Sink& sink);

}  // namespace tensorwire::detail::formats
