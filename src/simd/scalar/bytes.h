#pragma once

#include <cstddef>
#include <cstring>

namespace tensorwire::simd::scalar {

static inline void copy(const std::byte* in, std::size_t size, std::byte* out) {
  if (size != 0) std::memcpy(out, in, size);
}

static inline void stream_copy(const std::byte* in, std::size_t size, std::byte* out) {
  copy(in, size, out);
}

// Doubles the filled part until it is a page, then repeats that page.
static inline void fill(const std::byte* element, std::size_t element_size, std::byte* out,
                        std::size_t count) {
  if (count == 0) return;
  constexpr std::size_t page = 4096;
  const std::size_t size = element_size * count;
  std::memcpy(out, element, element_size);
  for (std::size_t done = element_size; done < size;) {
    const std::size_t pattern = done < page ? done : page;
    const std::size_t piece = pattern < size - done ? pattern : size - done;
    std::memcpy(out + done, out, piece);
    done += piece;
  }
}

static inline std::size_t find_bad_bool(const std::byte* in, std::size_t size) {
  std::size_t i = 0;
  while (i < size && static_cast<unsigned>(in[i]) <= 1) ++i;
  return i;
}

}  // namespace tensorwire::simd::scalar
