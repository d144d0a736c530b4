#pragma once

#include <cstddef>
#include <cstring>

namespace tensorwire::simd::scalar {

template <class Byte>
[[gnu::always_inline]] static inline Byte* row_at(Byte* first, std::ptrdiff_t stride,
                                                  std::size_t index) {
  return first + static_cast<std::ptrdiff_t>(index) * stride;
}

// The inner loop runs along the longer side, in stretches that stay in the cache.
template <std::size_t Size>
static void transpose(const std::byte* in, std::ptrdiff_t in_stride, std::size_t rows,
                      std::size_t columns, std::byte* out, std::ptrdiff_t out_stride) {
  constexpr std::size_t stretch = 128;
  constexpr auto size = static_cast<std::ptrdiff_t>(Size);
  const bool tall = rows >= columns;
  const std::size_t length = tall ? rows : columns;
  const std::size_t lines = tall ? columns : rows;
  const std::ptrdiff_t in_step = tall ? in_stride : size;
  const std::ptrdiff_t out_step = tall ? size : out_stride;
  for (std::size_t first = 0; first < length; first += stretch) {
    const std::size_t end = length - first < stretch ? length : first + stretch;
    for (std::size_t line = 0; line < lines; ++line) {
      const std::byte* const from = row_at(in, tall ? size : in_stride, line);
      std::byte* const to = row_at(out, tall ? out_stride : size, line);
#pragma GCC unroll 4
      for (std::size_t i = first; i < end; ++i) {
        std::memcpy(row_at(to, out_step, i), row_at(from, in_step, i), Size);
      }
    }
  }
}

}  // namespace tensorwire::simd::scalar
