#pragma once

#include <filesystem>

#include "io/replace_file.h"
#include "tensorwire/options.h"
#include "tensorwire/tensor_view.h"

namespace tensorwire::detail::formats {

/// As save.
Status save_tensor(const std::filesystem::path& path, const TensorView& tensor,
                   const EncodeOptions& options, Sync sync);

}  // namespace tensorwire::detail::formats
