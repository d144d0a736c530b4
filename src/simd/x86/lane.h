#pragma once

#include <immintrin.h>

#include "simd/generic/batch.h"

// What the SSE4.2 and AVX2 sets share. A lane is a bare register, not an xsimd batch: both sets
// would instantiate the same 128-bit xsimd functions, and the linker would keep only one of each.
namespace tensorwire::simd::TENSORWIRE_ISA {

using Lane = __m128i;

TENSORWIRE_INLINE Lane load_lane(const std::byte* in) {
  return _mm_loadu_si128(reinterpret_cast<const Lane*>(in));
}

TENSORWIRE_INLINE void store_lane(std::byte* out, Lane lane) {
  _mm_storeu_si128(reinterpret_cast<Lane*>(out), lane);
}

TENSORWIRE_INLINE void store_half_lane(std::byte* out, Lane lane) { _mm_storeu_si64(out, lane); }

TENSORWIRE_INLINE Lane shuffle_lane(Lane lane, Lane indices) {
  return _mm_shuffle_epi8(lane, indices);
}

TENSORWIRE_INLINE Lane or_lanes(Lane a, Lane b) { return _mm_or_si128(a, b); }

TENSORWIRE_INLINE Lane add_words(Lane a, Lane b) { return _mm_add_epi16(a, b); }

/// The top bit of each byte.
TENSORWIRE_INLINE std::uint64_t lane_top_bits(Lane lane) {
  return static_cast<std::uint32_t>(_mm_movemask_epi8(lane));
}

/// Orders the streaming stores so far before every later store.
TENSORWIRE_INLINE void finish_streaming() { _mm_sfence(); }

/// Whether memcpy beats a vector loop on a few pages. On Intel it uses `rep movsb`, which need not
/// read a line before overwriting it. On AMD Zen 3 the same instruction is 15 times as slow when
/// the destination is a few bytes ahead of the source, modulo a page. Zen 5 has mended that,
/// and is the first of AMD's with VP2INTERSECT.
TENSORWIRE_INLINE bool library_copy_is_best() {
  return __builtin_cpu_is("intel") || __builtin_cpu_supports("avx512vp2intersect");
}

/// The same for a payload that is too large for the cache.
TENSORWIRE_INLINE bool library_stream_is_best() { return __builtin_cpu_is("intel"); }

/// One core of a Skylake server streams stores more slowly than it writes through its cache.
TENSORWIRE_INLINE bool streaming_pays() {
  return !__builtin_cpu_is("skylake-avx512") && !__builtin_cpu_is("cascadelake") &&
         !__builtin_cpu_is("cooperlake");
}

/// Rounds to nearest, keeps subnormals and traps nothing while it lives, whatever the caller set.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (differs()) set(standard);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (differs()) set(saved_);
  }

 private:
  static constexpr unsigned standard = 0x1f80;
  static constexpr unsigned status_flags = 0x3f;

  // The clobber keeps loads and stores, and so the arithmetic between them, on their own side.
  static void set(unsigned mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
  [[nodiscard]] bool differs() const { return (saved_ & ~status_flags) != standard; }

  unsigned saved_ = _mm_getcsr();
};

}  // namespace tensorwire::simd::TENSORWIRE_ISA
