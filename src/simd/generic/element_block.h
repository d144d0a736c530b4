#pragma once

#include <type_traits>

#include "simd/generic/isa.h"
#include "simd/scalar/varint.h"
#include "simd/tables.h"

// Elements are sized and encoded in blocks, each by the cheapest method that suits its largest.
namespace tensorwire::simd::TENSORWIRE_ISA {

inline constexpr std::size_t block_elements = batch_size;

template <class T>
using Doubled =
    std::conditional_t<sizeof(T) == 1, std::uint16_t,
                       std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint64_t>>;

/// Loads one batch of `To` from element `index` on. Negative values are extended by their sign, and
/// values that are narrowed to less than 32 bits must fit.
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

/// One batch of `Part`, each with the low bits that `To` keeps of the next `From`.
template <class Part, class From, class To>
TENSORWIRE_INLINE Batch<Part> load_narrowed(const std::byte* in) {
  if constexpr (sizeof(Part) == sizeof(From)) {
    const auto values = load_batch<Batch<Part>>(in);
    return sizeof(To) >= 4 ? values : values & Batch<Part>(static_cast<To>(~To{0}));
  } else {
    using Wider = Doubled<Part>;
    return narrow(load_narrowed<Wider, From, To>(in),
                  load_narrowed<Wider, From, To>(in + Batch<Wider>::size * sizeof(From)));
  }
}

/// The bits that are set in any element of some batches, once `added` is added to each.
template <std::size_t Batches, class B>
TENSORWIRE_INLINE B any_bits(const std::byte* in, B added) {
  B any = load_batch<B>(in) + added;
#pragma GCC unroll 8
  for (std::size_t i = 1; i < Batches; ++i)
    any = any | (load_batch<B>(in + i * batch_size) + added);
  return any;
}

/// Whether every element of a block's first `Batches` is from -2^Bits to below 2^Bits.
template <class T, int Bits, std::size_t Batches = sizeof(T)>
TENSORWIRE_INLINE bool is_within(const std::byte* block) {
  using B = Batch<std::make_unsigned_t<T>>;
  return no_common_bits(any_bits<Batches>(block, splat<B, 1 << Bits>()), splat<B, -(2 << Bits)>());
}

/// Whether every element of a block is from -2^21 to below 2^21. Most other data fails at once.
template <class T>
TENSORWIRE_INLINE bool is_small_signed(const std::byte* block) {
  if constexpr (sizeof(T) <= 2 || std::is_same_v<T, std::uint32_t>) {
    return std::is_signed_v<T>;
  } else {
    return is_within<T, 21, 1>(block) && is_within<T, 21>(block);
  }
}

/// Tells how large the elements of a block are, from all their bits together.
template <class T, std::size_t Batches = sizeof(T)>
class BlockRange {
 public:
  TENSORWIRE_INLINE explicit BlockRange(const std::byte* block)
      : any_(any_bits<Batches>(block, Batch<Bits>(0))) {}

  /// For 64-bit elements: the length of their varints if all have the same, up to eight, or else 0.
  [[nodiscard]] TENSORWIRE_INLINE std::size_t equal_length(const std::byte* block) const {
    if (!fits<8>()) return 0;
    const std::size_t length =
        tables.size_by_leading_zeros[leading_zeros(scalar::wire_value<T>(block, 0))];
    const std::uint64_t less_least = ~std::uint64_t{0} << (7 * length - 7);
    return no_common_bits(any_ | any_bits<Batches>(block, U64(less_least)), U64(less_least << 7))
               ? length
               : 0;
  }

  /// For 32-bit elements.
  [[nodiscard]] TENSORWIRE_INLINE bool all_take_five_bytes(const std::byte* block) const {
    U32 least = load_batch<U32>(block);
#pragma GCC unroll 4
    for (std::size_t i = 1; i < Batches; ++i)
      least = xsimd::min(least, load_batch<U32>(block + i * batch_size));
    return fits<5>() && top_bits(as<U8>((least >> 28) == U32(0))) == 0;
  }

  /// Whether no element is negative or takes more than `Size` bytes.
  template <int Size>
  [[nodiscard]] TENSORWIRE_INLINE bool fits() const {
    return fits_bits<7 * Size>();
  }

  template <int Width>
  [[nodiscard]] TENSORWIRE_INLINE bool fits_bits() const {
    constexpr int value_bits = 8 * sizeof(T) - (std::is_signed_v<T> ? 1 : 0);
    constexpr int allowed = Width < value_bits ? Width : value_bits;
    constexpr auto forbidden = static_cast<Bits>(~std::uint64_t{0} << allowed);
    return forbidden == 0 || no_common_bits(any_, splat<Batch<Bits>, forbidden>());
  }

 private:
  using Bits = std::make_unsigned_t<T>;
  Batch<Bits> any_;
};

}  // namespace tensorwire::simd::TENSORWIRE_ISA
