#pragma once

#include <filesystem>

#include "core/status.h"

namespace tensorwire::detail::model {

/// The file that a path stands for: the model in a folder, or the index of a checkpoint that is
/// named by its prefix or by a data file. Any other path stands for itself.
Result<std::filesystem::path> file_named_by(const std::filesystem::path& path);

}  // namespace tensorwire::detail::model
