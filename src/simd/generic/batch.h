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

/// A batch is lanes of 16 bytes. The algorithms in this folder are for one or two, and their
/// shuffles and interleaves stay within each lane.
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

// Not const, though never written: GCC 12 rebuilds a constant that it can see from an integer
// register at each use, in three instructions, where a memory operand would cost none.
template <std::uint64_t Pattern>
[[gnu::visibility("hidden")]] alignas(32) inline std::uint64_t splat_memory[4] = {Pattern, Pattern,
                                                                                  Pattern, Pattern};

/// A batch with `Value` in every element.
template <class B, auto Value>
TENSORWIRE_INLINE B splat() {
  static_assert(sizeof(B) <= sizeof splat_memory<0>);
  constexpr std::uint64_t all = ~std::uint64_t{0};
  constexpr std::uint64_t element = all >> (64 - 8 * sizeof(typename B::value_type));
  constexpr std::uint64_t pattern = all / element * (static_cast<std::uint64_t>(Value) & element);
  return load_batch<B>(reinterpret_cast<const std::byte*>(splat_memory<pattern>));
}

/// Asks for the cache line some way past `pointer`. That need not be valid memory.
TENSORWIRE_INLINE void prefetch(const std::byte* pointer, std::size_t ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave the array.
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(pointer) + ahead));
}

inline constexpr std::size_t line_size = 64;

/// Prefetches for a stream that moves on by about `Size` bytes between calls. The hardware's own
/// prefetcher stops at each page, and is slow to fetch lines that are only stored to.
template <std::size_t Size>
TENSORWIRE_INLINE void prefetch_stream(const std::byte* position) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Size; i += line_size) prefetch(position, 1024 + i);
}

TENSORWIRE_INLINE std::size_t count_ones(std::uint64_t bits) {
  return static_cast<std::size_t>(__builtin_popcountll(bits));
}

/// `bits` is not 0.
TENSORWIRE_INLINE std::size_t trailing_zeros(std::uint64_t bits) {
  return static_cast<std::size_t>(__builtin_ctzll(bits));
}

/// The row of a table for the eight bits from bit `offset` on, and the count of ones among them.
template <class Row>
struct Lookup {
  const Row& row;
  std::size_t ones;
};

template <class Row>
TENSORWIRE_INLINE Lookup<Row> look_up(const Row (&table)[256], std::uint64_t bits,
                                      std::size_t offset) {
  // One rotation and one mask give the row's byte offset, which has the same count of ones.
  const std::size_t right = (offset - trailing_zeros(sizeof(Row))) % 64;
  const std::uint64_t scaled = ((bits >> right) | (bits << (-right % 64))) & (0xff * sizeof(Row));
  return {*reinterpret_cast<const Row*>(reinterpret_cast<const std::byte*>(&table) + scaled),
          count_ones(scaled)};
}

TENSORWIRE_INLINE std::size_t smaller(std::size_t a, std::size_t b) { return a < b ? a : b; }

}  // namespace tensorwire::simd::TENSORWIRE_ISA
