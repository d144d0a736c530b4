#pragma once

#include <type_traits>

#include "simd/avx512/primitives.h"

namespace tensorwire::simd::avx512 {

/// Sums the bytes that varints take after their first.
template <class T>
class ExtraBytes {
 public:
  TENSORWIRE_INLINE void add(U8 elements) {
    if constexpr (sizeof(T) == 1) {
      counted_ += count_ones(top_bits(elements)) * (std::is_signed_v<T> ? 9 : 1);
    } else if constexpr (sizeof(T) == 2) {
      const U16 words = as<U16>(elements);
      counted_ += count_above(words, 0x7f) + count_above(words, 0x3fff);
      if constexpr (std::is_signed_v<T>) counted_ += 7 * count_above(words, 0x7fff);
    } else {
      using B = Batch<std::make_unsigned_t<T>>;
      static constexpr ByteTable by_leading_zeros([](std::size_t zeros) -> std::size_t {
        if (zeros == 0 && std::is_signed_v<T>) return 9;
        return zeros < 8 * sizeof(T) ? (8 * sizeof(T) - 1 - zeros) / 7 : 0;
      });
      // The table has no place for 64 zeros.
      const B values = sizeof(T) == 8 ? as<B>(elements) | B(1) : as<B>(elements);
      sums_ = sums_ + as<U64>(look_up_elements(by_leading_zeros.load(), leading_zeros(values)));
    }
  }

  [[nodiscard]] TENSORWIRE_INLINE std::size_t total() const {
    if constexpr (sizeof(T) <= 2) return counted_;
    return sum_of((sums_ & U64(0xffffffff)) + (sums_ >> 32));
  }

  /// Past this, a 32-bit sum could overflow.
  static constexpr std::size_t most_bytes = std::size_t{1} << 30;

 private:
  std::size_t counted_ = 0;
  U64 sums_ = U64(0);
};

template <class T>
std::size_t varints_size(const std::byte* in, std::size_t count) {
  std::size_t size = count;
  // Backwards, so that the start of a large tensor is still in the cache when encoding begins.
  for (std::size_t left = count * sizeof(T); left != 0;) {
    const std::size_t stop = left - smaller(left, ExtraBytes<T>::most_bytes);
    const std::size_t odd = (left - stop) % batch_size;
    ExtraBytes<T> extra;
    left -= odd;
    if (odd != 0) extra.add(load_first(in + left, odd));
#pragma GCC unroll 2
    for (; left != stop; left -= batch_size) extra.add(load_batch(in + left - batch_size));
    size += extra.total();
  }
  return size;
}

}  // namespace tensorwire::simd::avx512
