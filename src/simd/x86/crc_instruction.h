#pragma once

#include <nmmintrin.h>

#include <cstdint>

namespace tensorwire::simd::x86 {

struct CrcInstruction {
  template <class T>
  [[gnu::always_inline]] static std::uint32_t add(std::uint32_t crc, T value) {
    if constexpr (sizeof(T) == 8) {
      const std::uint64_t sum = _mm_crc32_u64(crc, value);
      if (sum > UINT32_MAX) __builtin_unreachable();  // Spares clearing the top half each time.
      return static_cast<std::uint32_t>(sum);
    } else if constexpr (sizeof(T) == 4) {
      return _mm_crc32_u32(crc, value);
    } else if constexpr (sizeof(T) == 2) {
      return _mm_crc32_u16(crc, value);
    } else {
      return _mm_crc32_u8(crc, value);
    }
  }
};

}  // namespace tensorwire::simd::x86
