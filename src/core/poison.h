#pragma once

#include <cstddef>

#include "core/layers.h"

#if defined(__SANITIZE_ADDRESS__)
#define TENSORWIRE_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TENSORWIRE_ASAN 1
#endif
#endif

#ifdef TENSORWIRE_ASAN
#include <sanitizer/asan_interface.h>
#endif

// AddressSanitizer sees only the ends of an allocation. Where we divide or keep memory ourselves,
// these tell it which bytes nobody may touch. In other builds they do nothing.
namespace tensorwire::detail::core {

#ifdef TENSORWIRE_ASAN
/// The least that is left between two tensors in one block, so that an overrun hits poison.
inline constexpr std::size_t poisoned_gap = 64;
inline void poison(const void* start, std::size_t size) {
  __asan_poison_memory_region(start, size);
}
inline void unpoison(const void* start, std::size_t size) {
  __asan_unpoison_memory_region(start, size);
}
#else
inline constexpr std::size_t poisoned_gap = 0;
inline void poison(const void* /*start*/, std::size_t /*size*/) {}
inline void unpoison(const void* /*start*/, std::size_t /*size*/) {}
#endif

}  // namespace tensorwire::detail::core
