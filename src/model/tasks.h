#pragma once

#include <cstddef>
#include <functional>

#include "codec/elements/stored_array.h"

// Sharing the reading out among threads.
namespace tensorwire::detail {

/// Runs `task(0)` to `task(count - 1)`, on the caller's thread and up to `threads - 1` more. After
/// a failure no more are begun, and the error is that of the first in order.
Status run_tasks(std::size_t count, unsigned threads,
                 const std::function<Status(std::size_t)>& task);

/// As StoredArray::read, with a large array cut into a part for each thread.
Status read_in_parts(const StoredArray& array, DType dtype, const Placement& to, unsigned threads,
                     Checksum* checksum = nullptr);

}  // namespace tensorwire::detail
