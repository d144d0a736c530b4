#pragma once

#include <type_traits>

#include "simd/generic/element_block.h"
#include "simd/scalar/varint.h"
#include "simd/tables.h"
#include "simd/unaligned.h"

namespace tensorwire::simd::TENSORWIRE_ISA {

/// For each element, the bytes that its varint takes after the first. Only the first `MaxSize` are
/// looked for. A comparison that holds is -1, so subtracting it counts one.
template <class T, int MaxSize, class B>
TENSORWIRE_INLINE B extra_bytes(B values) {
  using Signed = Batch<std::make_signed_t<T>>;
  const Signed zero(0);
  if constexpr (sizeof(T) == 1) {
    return as<B>(as<Signed>(values) < zero) & splat<B, std::is_signed_v<T> ? 9 : 1>();
  } else {
    // Shifted, the values are small enough for a signed comparison.
    const auto rest = as<Signed>(values >> 7);
    B extra = B(0) - as<B>(rest > zero) - as<B>(rest > splat<Signed, 0x7f>());
    if constexpr (MaxSize > 3) extra = extra - as<B>(rest > splat<Signed, 0x3fff>());
    if constexpr (MaxSize > 4) extra = extra - as<B>(rest > splat<Signed, 0x1fffff>());
    if constexpr (std::is_signed_v<T>)
      extra = extra + (as<B>(as<Signed>(values) < zero) & splat<B, 10 - MaxSize>());
    return extra;
  }
}

/// The extra bytes of a block whose elements all fit in `Narrow`, spread over a batch.
template <class Narrow, int MaxSize, class T>
TENSORWIRE_INLINE U64 block_extra_bytes(const std::byte* block) {
  using Bits = std::make_unsigned_t<Narrow>;
  Batch<Bits> extra(0);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < block_elements; i += Batch<Bits>::size) {
    extra = extra + extra_bytes<Narrow, MaxSize>(load_as<Bits, T>(block, i));
  }
  return sum_bytes(as<U8>(extra));
}

/// The same for 64-bit elements that are small and signed. After its first group each fits a word.
TENSORWIRE_INLINE U64 small_signed_extra_bytes(const std::byte* block) {
  U16 extra(0);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < 8; i += 4) {
    const auto values = [&](std::size_t n) {
      return load_batch<U64>(block + (i + n) * batch_size);
    };
    const auto rest = as<I16>(merge_halves(as<U32>(merge_halves(values(0) >> 7, values(1) << 25)),
                                           as<U32>(merge_halves(values(2) << 9, values(3) << 41))));
    extra = extra - as<U16>(rest > I16(0)) - as<U16>(rest > splat<I16, 0x7f>()) +
            (as<U16>(rest < I16(0)) & splat<U16, 9>());
  }
  return sum_bytes(as<U8>(extra));
}

/// The same for any 64-bit elements. Each is cut to 32 bits: the groups after its first if it has
/// five at most, and else those after its sixth.
TENSORWIRE_INLINE U64 wide_block_extra_bytes(const std::byte* block) {
  const auto above = [](I32 values, I32 limit) { return as<U32>(values > limit); };
  U32 extra(0);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 8; i += 2) {
    const U64 a = load_batch<U64>(block + i * batch_size);
    const U64 b = load_batch<U64>(block + (i + 1) * batch_size);
    const U32 upper = as<U32>(merge_halves(a >> 35, b >> 3));
    const U32 is_long = above(as<I32>(upper), I32(0));
    const I32 rest = as<I32>((as<U32>(merge_halves(a >> 7, b << 25)) & ~is_long) | (upper >> 7));
    extra = extra + (is_long & splat<U32, 5>()) - above(rest, I32(0)) -
            above(rest, splat<I32, 0x7f>()) - above(rest, splat<I32, 0x3fff>()) -
            above(rest, splat<I32, 0x1fffff>());
  }
  return sum_bytes(as<U8>(extra));
}

template <class T>
TENSORWIRE_INLINE std::size_t size_one_by_one(const std::byte* in, std::size_t count) {
  std::size_t size = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) {
    size += tables.size_by_leading_zeros[leading_zeros(scalar::wire_value<T>(in, i))];
  }
  return size;
}

template <class T>
std::size_t varints_size(const std::byte* in, std::size_t count) {
  U64 extra(0);
  std::size_t size = 0;
  // Backwards, so that the start of a large tensor is still in the cache when encoding begins.
  for (; count >= block_elements; count -= block_elements) {
    const std::byte* block = in + (count - block_elements) * sizeof(T);
    size += block_elements;
    if constexpr (sizeof(T) <= 2) {
      extra = extra + block_extra_bytes<T, 3, T>(block);
    } else if (const BlockRange<T> range(block); !range.template fits<1>()) {
      if constexpr (sizeof(T) == 4) {
        extra = extra + block_extra_bytes<T, 5, T>(block);
      } else if (range.template fits<4>()) {
        extra = extra + block_extra_bytes<std::uint32_t, 4, T>(block);
      } else if (const std::size_t length = range.equal_length(block); length != 0) {
        size += (length - 1) * block_elements;
      } else if (is_small_signed<T>(block)) {
        extra = extra + small_signed_extra_bytes(block);
      } else if constexpr (lane_count > 1) {
        extra = extra + wide_block_extra_bytes(block);
      } else {
        size += size_one_by_one<T>(block, block_elements) - block_elements;
      }
    }
  }
  std::byte sums[batch_size];
  store_batch(sums, extra);
  for (std::size_t i = 0; i < batch_size; i += 8) size += load<std::uint64_t>(sums + i);
  return size + size_one_by_one<T>(in, count);
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
