#pragma once

#include "simd/generic/isa.h"
#include "simd/scalar/statistics.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

// Backwards, so that the start of a large tensor is still in the cache when converting begins.
inline std::uint16_t largest_top(const std::byte* in, std::size_t count, std::size_t size) {
  constexpr std::size_t batches = 4;
  I16 largest[batches] = {I16(0), I16(0), I16(0), I16(0)};
  std::size_t left = count * size;
  const I16 magnitude(0x7fff);
  for (; left >= batches * batch_size; left -= batches * batch_size) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < batches; ++k) {
      largest[k] =
          xsimd::max(largest[k], load_batch<I16>(in + left - (k + 1) * batch_size) & magnitude);
    }
  }
  std::byte words[batch_size];
  store_batch(words,
              xsimd::max(xsimd::max(largest[0], largest[1]), xsimd::max(largest[2], largest[3])));
  const std::uint16_t most = scalar::largest_top(words, batch_size / size, size);
  const std::uint16_t rest = scalar::largest_top(in, left / size, size);
  return most > rest ? most : rest;
}

/// One batch of doubles, from doubles or from floats.
template <class T>
TENSORWIRE_INLINE F64 load_doubles(const std::byte* in) {
  if constexpr (sizeof(T) == 8) {
    return load_batch<F64>(in);
  } else {
    return load_float32_as_float64(in);
  }
}

template <class T>
Spread measure_spread(const std::byte* in, std::size_t count) {
  const DefaultFloatMode mode;
  using B = Batch<T>;
  constexpr std::size_t batches = spread_sums / B::size;
  B lows[batches];
  B highs[batches];
  F64 sums[spread_sums / F64::size];
  for (std::size_t k = 0; k < batches; ++k) lows[k] = highs[k] = B(load<T>(in));
#pragma GCC unroll 8
  for (std::size_t k = 0; k < spread_sums / F64::size; ++k) sums[k] = F64(0.0);
  const std::size_t whole = count / spread_sums * spread_sums;
  for (std::size_t i = 0; i < whole; i += spread_sums) {
    const std::byte* const at = in + i * sizeof(T);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < batches; ++k) {
      lows[k] = xsimd::min(lows[k], load_batch<B>(at + k * batch_size));
      highs[k] = xsimd::max(highs[k], load_batch<B>(at + k * batch_size));
    }
#pragma GCC unroll 8
    for (std::size_t k = 0; k < spread_sums / F64::size; ++k) {
      sums[k] = sums[k] + load_doubles<T>(at + k * F64::size * sizeof(T));
    }
  }

  T bounds[2][spread_sums];
  double partial[spread_sums];
  for (std::size_t k = 0; k < batches; ++k) {
    lows[k].store_unaligned(bounds[0] + k * B::size);
    highs[k].store_unaligned(bounds[1] + k * B::size);
  }
#pragma GCC unroll 8
  for (std::size_t k = 0; k < spread_sums / F64::size; ++k)
    F64(sums[k]).store_unaligned(partial + k * F64::size);
  Spread spread{bounds[0][0], bounds[1][0], 0};
  for (std::size_t i = 1; i < spread_sums; ++i) {
    spread.min = bounds[0][i] < spread.min ? bounds[0][i] : spread.min;
    spread.max = bounds[1][i] > spread.max ? bounds[1][i] : spread.max;
  }
  return scalar::finish_spread<T>(in, whole, count, spread, partial);
}

// A stretch is first tried by a short test, which every pair passes if all are close and finite.
template <class T>
Distances find_distant(const std::byte* a, const std::byte* b, std::size_t count, double absolute,
                       double relative) {
  const DefaultFloatMode mode;
  constexpr std::size_t stretch = 64;
  const F64 infinity(__builtin_inf());
  const auto limit_for = [&](F64 y) { return F64(absolute) + F64(relative) * xsimd::abs(y); };
  U64 counts(0);
  F64 largest(0.0);
  bool tries_short_test = true;
  std::size_t first = 0;
  for (; count - first >= stretch; first += stretch) {
    const auto at = [&](const std::byte* in, std::size_t i) {
      return load_doubles<T>(in + (first + i) * sizeof(T));
    };
    if (tries_short_test) {
      U64 close(~std::uint64_t{0});
#pragma GCC unroll 4
      for (std::size_t i = 0; i < stretch; i += F64::size) {
        // Infinity less infinity is a NaN, which fails.
        close &= as<U64>(xsimd::abs(at(a, i) - at(b, i)) - limit_for(at(b, i)) <= F64(0.0));
      }
      if (no_common_bits(~close, ~close)) continue;
    }
    U64 found(0);
    for (std::size_t i = 0; i < stretch; i += F64::size) {
      const F64 x = at(a, i);
      const F64 y = at(b, i);
      const F64 difference = xsimd::abs(x - y);
      const auto is_finite = difference < infinity;
      const U64 distant =
          ~(as<U64>(x == y) | (as<U64>(xsimd::isnan(x)) & as<U64>(xsimd::isnan(y))) |
            (as<U64>(is_finite) & as<U64>(difference <= limit_for(y))));
      found -= distant;
      largest = xsimd::max(
          largest, as<F64>(distant & as<U64>(xsimd::select(is_finite, difference, infinity))));
    }
    counts += found;
    tries_short_test = no_common_bits(found, found);
  }

  Distances all = scalar::find_distant<T>(a + first * sizeof(T), b + first * sizeof(T),
                                          count - first, absolute, relative);
  std::uint64_t each_count[U64::size];
  double each_largest[F64::size];
  counts.store_unaligned(each_count);
  largest.store_unaligned(each_largest);
  for (std::size_t i = 0; i < F64::size; ++i) {
    all = {all.count + each_count[i],
           each_largest[i] > all.largest ? each_largest[i] : all.largest};
  }
  return all;
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
