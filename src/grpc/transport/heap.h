#pragma once

#include <grpcpp/support/slice.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

// gRPC reads into small blocks from malloc. By default glibc gives their pages back after each
// message, and faulting them in again costs more than our copy. Here are two ways to keep them.
namespace tensorwire::detail::rpc {

/// For good: from now on each of glibc's heaps keeps up to twice this much free at its end, where
/// even release_heap cannot reach it.
void keep_heap_for(std::size_t message_size);

/// For a while. A heap shrinks only from its end, so the last slice in it holds all its pages.
class HeapAnchors {
 public:
  void add(std::span<const grpc::Slice> received);

 private:
  std::map<std::uintptr_t, grpc::Slice> last_in_heap_;
};

/// Gives the free pages inside every heap back to the system.
void release_heap();

}  // namespace tensorwire::detail::rpc
