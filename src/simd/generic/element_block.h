#pragma once

#include <type_traits>

#include "simd/generic/isa.h"

// Elements are sized and encoded in blocks, each by the cheapest method that suits its largest.
namespace tensorwire::simd::TENSORWIRE_ISA {

inline constexpr std::size_t block_elements = batch_size;

template <class T>
using Doubled =
    std::conditional_t<sizeof(T) == 1, std::uint16_t,
                       std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint64_t>>;

/// Loads one batch of `To` from element `index` on. Negative values are extended by their sign, and
/// values that are narrowed must fit.
template <class To, class From>
TENSORWIRE_INLINE Batch<To> load_as(const std::byte* in, std::size_t index) {
  if constexpr (sizeof(To) == sizeof(From)) {
    return load_batch<Batch<To>>(in + index * sizeof(From));
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return load_widened<To, From>(in + index * sizeof(From));
  } else {
    return narrow(load_as<Doubled<To>, From>(in, index),
                  load_as<Doubled<To>, From>(in, index + Batch<To>::size / 2));
  }
}

/// Tells how large the elements of a block are, from all their bits together.
template <class T>
class BlockRange {
 public:
  TENSORWIRE_INLINE explicit BlockRange(const std::byte* block)
      : any_(load_batch<Batch<Bits>>(block)) {
#pragma GCC unroll 8
    for (std::size_t i = 1; i < sizeof(T); ++i)
      any_ = any_ | load_batch<Batch<Bits>>(block + i * batch_size);
  }

  /// Whether no element is negative or takes more than `Size` bytes.
  template <int Size>
  [[nodiscard]] TENSORWIRE_INLINE bool fits() const {
    constexpr int value_bits = 8 * sizeof(T) - (std::is_signed_v<T> ? 1 : 0);
    constexpr int allowed = 7 * Size < value_bits ? 7 * Size : value_bits;
    constexpr auto forbidden = static_cast<Bits>(~std::uint64_t{0} << allowed);
    return forbidden == 0 || no_common_bits(any_, splat<Batch<Bits>, forbidden>());
  }

 private:
  using Bits = std::make_unsigned_t<T>;
  Batch<Bits> any_;
};

}  // namespace tensorwire::simd::TENSORWIRE_ISA
