#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/byte_source.h"

namespace tensorwire::detail::io {

/// Opens the regular file at `location`, which comes from a file that is not trusted. It must stay
/// inside `folder`, except that a symbolic link may lead into `linked_folder`.
Result<std::shared_ptr<const FileSource>> open_inside(
    const std::filesystem::path& folder, const std::optional<std::filesystem::path>& linked_folder,
    const std::string& location, FileSource::Maps maps);

}  // namespace tensorwire::detail::io
