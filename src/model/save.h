#pragma once

#include <filesystem>

#include "formats/many_tensors.h"

namespace tensorwire::detail::model {

/// The writer that the path's extension asks for, or null.
WriteTensors writer_for(const std::filesystem::path& path);

/// As save_weights.
Status save_tensors(const std::filesystem::path& path, std::span<const TensorToSave> tensors,
                    const Metadata& metadata);

}  // namespace tensorwire::detail::model
