#pragma once

// The headers in this folder are compiled once for each instruction set, into the namespace that
// TENSORWIRE_ISA names, so no function here can be shared between two sets by the linker.

#include <cstddef>
#include <cstdint>
#include <xsimd/xsimd.hpp>

#define TENSORWIRE_INLINE [[gnu::always_inline]] inline

namespace tensorwire::simd::TENSORWIRE_ISA {

template <class T>
using Batch = xsimd::batch<T, TENSORWIRE_XSIMD_ARCH>;
using U8 = Batch<std::uint8_t>;
using U16 = Batch<std::uint16_t>;
using U32 = Batch<std::uint32_t>;
using U64 = Batch<std::uint64_t>;
using I8 = Batch<std::int8_t>;
using I16 = Batch<std::int16_t>;
using I32 = Batch<std::int32_t>;
using F32 = Batch<float>;
using F64 = Batch<double>;

/// A batch is one or two lanes of 16 bytes. Shuffles and interleaves stay within each lane.
inline constexpr std::size_t batch_size = U8::size;
inline constexpr std::size_t lane_size = 16;
inline constexpr std::size_t lane_count = batch_size / lane_size;

/// The same bits as another kind of batch. A comparison becomes all ones where it holds.
template <class To, class From>
TENSORWIRE_INLINE To as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class To = U8>
TENSORWIRE_INLINE To load_batch(const std::byte* in) {
  return as<To>(U8::load_unaligned(reinterpret_cast<const std::uint8_t*>(in)));
}

template <class From>
TENSORWIRE_INLINE void store_batch(std::byte* out, From batch) {
  as<U8>(batch).store_unaligned(reinterpret_cast<std::uint8_t*>(out));
}

TENSORWIRE_INLINE std::size_t count_ones(std::uint64_t bits) {
  return static_cast<std::size_t>(__builtin_popcountll(bits));
}

/// `bits` is not 0.
TENSORWIRE_INLINE std::size_t trailing_zeros(std::uint64_t bits) {
  return static_cast<std::size_t>(__builtin_ctzll(bits));
}

TENSORWIRE_INLINE std::size_t smaller(std::size_t a, std::size_t b) { return a < b ? a : b; }

}  // namespace tensorwire::simd::TENSORWIRE_ISA
