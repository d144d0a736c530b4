#pragma once

#include <cstddef>

#include "simd/kernels.h"
#include "simd/unaligned.h"

namespace tensorwire::simd::scalar {

static inline std::uint16_t largest_top(const std::byte* in, std::size_t count, std::size_t size) {
  std::uint16_t largest = 0;
  for (std::size_t i = 1; i <= count; ++i) {
    const auto top = static_cast<std::uint16_t>(load<std::uint16_t>(in + i * size - 2) & 0x7fff);
    largest = top > largest ? top : largest;
  }
  return largest;
}

/// Takes the elements from number `first` on into a spread whose partial sums are still apart.
template <class T>
static inline Spread finish_spread(const std::byte* in, std::size_t first, std::size_t count,
                                   Spread spread, double (&sums)[spread_sums]) {
  for (std::size_t i = first; i < count; ++i) {
    const double value = load<T>(in + i * sizeof(T));
    spread.min = value < spread.min ? value : spread.min;
    spread.max = value > spread.max ? value : spread.max;
    sums[i % spread_sums] += value;
  }
  for (const double sum : sums) spread.sum += sum;
  return spread;
}

template <class T>
static inline Spread measure_spread(const std::byte* in, std::size_t count) {
  double sums[spread_sums] = {};
  return finish_spread<T>(in, 0, count, {load<T>(in), load<T>(in), 0}, sums);
}

template <class T>
static inline Distances find_distant(const std::byte* a, const std::byte* b, std::size_t count,
                                     double absolute, double relative) {
  Distances found{0, 0};
  for (std::size_t i = 0; i < count; ++i) {
    const double x = load<T>(a + i * sizeof(T));
    const double y = load<T>(b + i * sizeof(T));
    if (x == y || (__builtin_isnan(x) != 0 && __builtin_isnan(y) != 0)) continue;
    const double distance = __builtin_isnan(x - y) != 0 ? __builtin_inf() : __builtin_fabs(x - y);
    if (distance < __builtin_inf() && distance <= absolute + relative * __builtin_fabs(y)) continue;
    found = {found.count + 1, distance > found.largest ? distance : found.largest};
  }
  return found;
}

}  // namespace tensorwire::simd::scalar
