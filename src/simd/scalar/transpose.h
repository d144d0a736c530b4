#pragma once

#include <cstddef>
#include <cstring>

namespace tensorwire::simd::scalar {

template <std::size_t Size>
static void transpose(const std::byte* in, std::ptrdiff_t in_stride, std::size_t rows,
                      std::size_t columns, std::byte* out, std::ptrdiff_t out_stride) {
  for (std::size_t column = 0; column < columns; ++column) {
    std::byte* const line = out + static_cast<std::ptrdiff_t>(column) * out_stride;
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(line + row * Size,
                  in + static_cast<std::ptrdiff_t>(row) * in_stride + column * Size, Size);
    }
  }
}

}  // namespace tensorwire::simd::scalar
