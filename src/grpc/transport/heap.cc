#include "grpc/transport/heap.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tensorwire::detail::rpc {

// glibc adapts once the process has freed one block of the message's size, as protobuf's parse
// would. Unlike mallopt, this overrides no user's setting.
void keep_heap_for([[maybe_unused]] std::size_t message_size) {
#ifdef __GLIBC__
  constexpr std::size_t kept_by_default = std::size_t{128} << 10;
  constexpr std::size_t largest_that_counts = std::size_t{31} << 20;
  static std::atomic<std::size_t> largest_freed = kept_by_default;

  // Only once for a size: from then on the block would come from the heap, and make it shrink.
  const std::size_t size = std::min(std::bit_ceil(message_size), largest_that_counts);
  std::size_t freed = largest_freed.load();
  if (size <= freed || !largest_freed.compare_exchange_strong(freed, size)) return;
  void* volatile block = std::malloc(size);  // or the compiler would drop the pair
  std::free(block);
#endif
}

void HeapAnchors::add([[maybe_unused]] std::span<const grpc::Slice> received) {
#ifdef __GLIBC__
  constexpr std::uintptr_t heap_size = std::uintptr_t{64} << 20;  // and alignment
  constexpr std::size_t largest_read = std::size_t{256} << 10;    // Any larger is a sender's own.
  const auto address = [](const grpc::Slice& slice) {
    return reinterpret_cast<std::uintptr_t>(slice.begin());
  };
  for (std::size_t i = 0; i < received.size();) {
    const std::uintptr_t heap = address(received[i]) / heap_size;
    const grpc::Slice* last = nullptr;
    for (; i < received.size() && address(received[i]) / heap_size == heap; ++i) {
      // A tiny slice has its bytes inside itself.
      const grpc::Slice& slice = received[i];
      if (slice.size() <= sizeof slice || slice.size() > largest_read) continue;
      if (last == nullptr || address(slice) > address(*last)) last = &slice;
    }
    if (last == nullptr) continue;
    grpc::Slice& anchor = last_in_heap_[heap];
    if (anchor.size() == 0 || address(*last) > address(anchor)) anchor = *last;
  }
#endif
}

void release_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace tensorwire::detail::rpc
