#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codec/elements/checksum.h"

namespace tensorwire::detail::formats {

/// The number of the extra field that holds a member's 64-bit sizes and offset.
inline constexpr std::uint16_t zip64_extra = 1;

/// The CRC-32 that zip files have.
Checksum zip_checksum();

}  // namespace tensorwire::detail::formats
