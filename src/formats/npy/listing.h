#pragma once

#include <cstdint>
#include <optional>

#include "formats/document.h"

namespace tensorwire::detail::formats {

/// The array in a .npy file, which may be a member of an archive with this CRC-32.
Item npy_item(const Content& file, std::optional<std::uint32_t> zip_crc,
              const DecodeOptions& options);

}  // namespace tensorwire::detail::formats
