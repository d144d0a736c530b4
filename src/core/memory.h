#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tensorwire/result.h"
#include "tensorwire/tensor.h"

namespace tensorwire::detail::core {

/// Sums and products of sizes stop at SIZE_MAX, which no limit passes and no allocation meets.
constexpr std::size_t saturating_add(std::size_t a, std::size_t b) {
  return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

constexpr std::size_t saturating_multiply(std::size_t a, std::size_t b) {
  std::size_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

constexpr std::size_t round_up(std::size_t size, std::size_t multiple) {
  return saturating_add(size, (multiple - size % multiple) % multiple);
}

inline bool is_aligned(const void* pointer, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0;
}

/// Whether any slice has a byte in `memory`.
[[gnu::always_inline]] inline bool overlaps(std::span<const Bytes> slices, Bytes memory) {
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  for (const Bytes slice : slices) {
    const auto slice_start = reinterpret_cast<std::uintptr_t>(slice.data());
    if (std::max(start, slice_start) <
        std::min(start + memory.size(), slice_start + slice.size())) {
      return true;
    }
  }
  return false;
}

inline std::size_t capacity_of(const Memory& memory) {
  return memory ? memory.get_deleter().capacity : 0;
}

/// Uninitialised memory at a multiple of 64 bytes, on huge pages if it is large; none for size 0.
Result<Memory> allocate_memory(std::size_t size);

/// As allocate_memory, and all zeros.
Result<Memory> allocate_zeros(std::size_t size);

/// While this lives, up to `size` more bytes of freed large blocks are kept for reuse.
class KeepMore {
 public:
  explicit KeepMore(std::size_t size);
  KeepMore(const KeepMore&) = delete;
  KeepMore& operator=(const KeepMore&) = delete;
  ~KeepMore();

 private:
  std::size_t size_;
};

/// Asks for huge pages under memory that another allocator gave and nothing has touched yet.
void prefer_huge_pages(void* memory, std::size_t size);

}  // namespace tensorwire::detail::core
