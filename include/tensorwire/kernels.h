#pragma once

#include <string_view>
#include <vector>

#include "tensorwire/detail/export.h"

namespace tensorwire {

/// The kernel set in use: "avx512", "avx2", "sse4.2", "neon" or "scalar". It is chosen on first
/// use: the one that the environment variable TENSORWIRE_KERNELS names if this CPU can run it, else
/// the best.
TENSORWIRE_API std::string_view active_kernels();

/// The kernel sets that this CPU can run, best first.
TENSORWIRE_API std::vector<std::string_view> available_kernels();

}  // namespace tensorwire
