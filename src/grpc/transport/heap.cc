#include "grpc/transport/heap.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tensorwire::detail {

// glibc gives the pages back after each message, and faulting them in again costs more than our
// copy. It stops once the process has freed one block of the message's size, as protobuf's parse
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

void release_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace tensorwire::detail
