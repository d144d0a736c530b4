#pragma once

#include <filesystem>

#include "formats/document.h"

namespace tensorwire::detail::formats {

/// Adds the tensors of the checkpoint whose index is `index`, at `path`.
Status list_checkpoint(Document& document, const ByteSource& index,
                       const std::filesystem::path& path);

}  // namespace tensorwire::detail::formats
