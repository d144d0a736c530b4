#pragma once

#include <cstddef>
#include <functional>

#include "codec/elements/stored_array.h"
#include "core/threads.h"

// Sharing the reading out among threads.
namespace tensorwire::detail::model {

/// As StoredArray::read, with a large array cut into a part for each thread.
Status read_in_parts(const StoredArray& array, DType dtype, const Placement& to, unsigned threads,
                     Checksum* checksum = nullptr);

}  // namespace tensorwire::detail::model
