#pragma once

#include <cstddef>
#include <cstring>

// Functions in the headers under simd/ are static. These headers are compiled with different -m
// flags, and the linker would otherwise be free to hand the AVX2 build of one to every caller.
namespace tensorwire::simd {

template <class T>
[[gnu::always_inline]] static inline T load(const std::byte* in) {
  T value;
  std::memcpy(&value, in, sizeof value);
  return value;
}

template <class T>
[[gnu::always_inline]] static inline void store(std::byte* out, T value) {
  std::memcpy(out, &value, sizeof value);
}

}  // namespace tensorwire::simd
