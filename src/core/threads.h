#pragma once

#include <cstddef>
#include <functional>

#include "core/status.h"

namespace tensorwire::detail::core {

/// The cores that this process may use, by its CPU affinity and its cgroup's quota. It is what
/// `threads = 0` means in every option, and is at least 1.
unsigned usable_cores();

/// Runs `task(0)` to `task(count - 1)`, on the caller's thread and up to `threads - 1` more. After
/// a failure no more are begun, and the error is that of the first task in order.
Status run_tasks(std::size_t count, unsigned threads,
                 const std::function<Status(std::size_t)>& task);

}  // namespace tensorwire::detail::core
