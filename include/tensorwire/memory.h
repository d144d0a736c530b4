#pragma once

#include "tensorwire/export.h"

namespace tensorwire {

/// Gives the memory that the library keeps for reuse back to the system. A loop that frees and
/// makes large tensors leaves up to 32 MiB there, and a busy service its `max_bytes_kept` more.
///
/// Tensors that are alive are not affected, and neither is the block that a TensorSet or a response
/// holds for its next call. Any thread may call it at any time, in the child of a fork too.
TENSORWIRE_API void release_memory() noexcept;

}  // namespace tensorwire
