#include <immintrin.h>

#include "simd/crc32c_math.h"
#include "simd/sets.h"

namespace tensorwire::simd {
namespace {

constexpr std::uint32_t zip_polynomial = 0xedb88320;

/// The lane becomes one that adds the same to the CRC from `Distance` bytes further on.
template <std::size_t Distance>
__m128i fold(__m128i lane) {
  constexpr long long first = crc_power_of_x(8 * Distance + 31, zip_polynomial);
  constexpr long long second = crc_power_of_x(8 * Distance - 33, zip_polynomial);
  const __m128i factors = _mm_set_epi64x(second, first);
  return _mm_clmulepi64_si128(lane, factors, 0x00) ^ _mm_clmulepi64_si128(lane, factors, 0x11);
}

}  // namespace

std::size_t fold_crc32_by_multiplying(std::uint32_t crc, const std::byte* in, std::size_t size,
                                      std::byte* out) {
  constexpr std::size_t count = 8;
  constexpr std::size_t step = count * sizeof(__m128i);
  if (size < step) return 0;
  const auto load_lane = [&](std::size_t at, std::size_t lane) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(in + at) + lane);
  };
  __m128i lanes[count];
  for (std::size_t i = 0; i < count; ++i) lanes[i] = load_lane(0, i);
  lanes[0] ^= _mm_cvtsi32_si128(static_cast<int>(~crc));
  std::size_t done = step;
  for (; size - done >= step; done += step) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < count; ++i) lanes[i] = fold<step>(lanes[i]) ^ load_lane(done, i);
  }
  for (std::size_t i = 1; i < count; ++i) lanes[0] = fold<sizeof(__m128i)>(lanes[0]) ^ lanes[i];
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out), lanes[0]);
  return done;
}

}  // namespace tensorwire::simd
