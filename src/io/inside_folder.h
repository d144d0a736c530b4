#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/file.h"

namespace tensorwire::detail::io {

/// Opens the regular file at `location`, which comes from a file that is not trusted. It must stay
/// inside `folder`, except that a symbolic link may lead into `linked_folder`, or to the blobs of
/// the model cache that the folder is part of.
Result<File> open_inside(const std::filesystem::path& folder,
                         const std::optional<std::filesystem::path>& linked_folder,
                         const std::string& location);

/// Whether the path leads to a blob of a Hugging Face cache. Such a cache stores each content once,
/// in a file named after its hash, and the snapshots of models are links to those files.
bool is_cache_blob(const std::filesystem::path& path);

}  // namespace tensorwire::detail::io
