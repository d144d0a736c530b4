#pragma once

#if defined(__linux__)
#include <sys/auxv.h>
#endif

namespace tensorwire::simd::neon {

/// It is optional in Armv8.0, and part of every later version.
static inline bool has_crc_instruction() {
#if defined(__ARM_FEATURE_CRC32)
  return true;
#elif defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0;
#else
  return false;
#endif
}

}  // namespace tensorwire::simd::neon
