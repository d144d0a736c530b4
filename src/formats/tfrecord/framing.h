#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "codec/elements/checksum.h"

// A record is its length in 8 bytes, a checksum of those, its data, and a checksum of that.
namespace tensorwire::detail::formats {

inline constexpr std::size_t record_length_size = 8;
inline constexpr std::size_t record_checksum_size = 4;
inline constexpr std::size_t record_header_size = record_length_size + record_checksum_size;
inline constexpr std::size_t record_framing_size = record_header_size + record_checksum_size;

/// A Snappy file is blocks, each a big-endian length and then that many bytes of raw Snappy.
inline constexpr std::size_t snappy_length_size = 4;
inline constexpr std::size_t usual_snappy_block_size = std::size_t{256} << 10;

/// Whether the `size` bytes at `start` are followed by their checksum.
inline bool checksum_follows(simd::Crc32c crc32c, const std::byte* start, std::size_t size) {
  std::uint32_t stored = 0;
  std::memcpy(&stored, start + size, sizeof stored);
  return stored == masked_crc(crc32c(0, start, size));
}

inline bool starts_with_record_header(Bytes bytes) {
  return bytes.size() >= record_header_size &&
         checksum_follows(simd::active().crc32c, bytes.data(), record_length_size);
}

}  // namespace tensorwire::detail::formats
