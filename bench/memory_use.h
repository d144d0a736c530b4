#pragma once

#include <cstddef>
#include <functional>

namespace tensorwire::bench {

/// The calls of operator new that `work` makes on this thread.
std::size_t count_allocations(const std::function<void()>& work);

/// Gives freed memory back to the system, so that the next allocations start as in a new process.
void release_free_memory();

/// How far resident memory rises above its present size while `work` runs, in bytes. Needs Linux.
std::size_t peak_memory(const std::function<void()>& work);

}  // namespace tensorwire::bench
