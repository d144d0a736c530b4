#pragma once

#include <cstddef>

// gRPC reads into small blocks from malloc, so what a large message costs, in time and in resident
// memory, depends on when glibc gives pages back. With another C library these do nothing.
namespace tensorwire::detail {

/// Keeps the pages of a message of this size for the next one.
void keep_heap_for(std::size_t message_size);

/// Gives the heap's free pages back to the system.
void release_heap();

}  // namespace tensorwire::detail
