#pragma once

#define TENSORWIRE_ISA neon
#define TENSORWIRE_XSIMD_ARCH xsimd::neon64

#include <arm_neon.h>

#include <type_traits>

#include "simd/generic/batch.h"

// avx2/primitives.h and x86/lane.h say what each of these means.
namespace tensorwire::simd::neon {

using Lane = uint8x16_t;

TENSORWIRE_INLINE Lane load_lane(const std::byte* in) { return load_batch(in); }

TENSORWIRE_INLINE void store_lane(std::byte* out, Lane lane) { store_batch(out, lane); }

TENSORWIRE_INLINE void store_half_lane(std::byte* out, Lane lane) {
  vst1_u8(reinterpret_cast<std::uint8_t*>(out), vget_low_u8(lane));
}

TENSORWIRE_INLINE Lane shuffle_lane(Lane lane, Lane indices) { return vqtbl1q_u8(lane, indices); }

TENSORWIRE_INLINE Lane or_lanes(Lane a, Lane b) { return vorrq_u8(a, b); }

TENSORWIRE_INLINE Lane add_words(Lane a, Lane b) { return as<Lane>(as<U16>(a) + as<U16>(b)); }

// Each byte with its top bit set becomes its own bit of eight, and neighbours are added three
// times.
TENSORWIRE_INLINE std::uint64_t lane_top_bits(Lane lane) {
  Lane sums = vandq_u8(vcltzq_s8(as<int8x16_t>(lane)), as<Lane>(U64(0x8040201008040201)));
  sums = vpaddq_u8(sums, sums);
  sums = vpaddq_u8(sums, sums);
  sums = vpaddq_u8(sums, sums);
  return vgetq_lane_u16(as<uint16x8_t>(sums), 0);
}

TENSORWIRE_INLINE std::size_t leading_zeros(std::uint64_t bits) {
  return bits == 0 ? 64 : static_cast<std::size_t>(__builtin_clzll(bits));
}

TENSORWIRE_INLINE std::size_t trailing_zeros_or_64(std::uint64_t bits) {
  return bits == 0 ? 64 : trailing_zeros(bits);
}

template <class B>
TENSORWIRE_INLINE Lane lane_of(B batch, std::size_t /*index*/) {
  return as<Lane>(batch);
}

TENSORWIRE_INLINE U8 repeat_lane(U8 batch, std::size_t /*index*/) { return batch; }

TENSORWIRE_INLINE U8 load_every_lane(const std::byte* in) { return load_batch(in); }

TENSORWIRE_INLINE U8 load_lanes(const std::byte* first, const std::byte* /*second*/) {
  return load_batch(first);
}

// Doubles the width of the elements in the low half of a lane until it is that of `To`.
template <class To, bool Signed, std::size_t Width>
TENSORWIRE_INLINE Batch<To> widen(Lane lane) {
  const uint8x8_t low = vget_low_u8(lane);
  if constexpr (Width == sizeof(To)) {
    return as<Batch<To>>(lane);
  } else if constexpr (Width == 1) {
    return widen<To, Signed, 2>(Signed ? as<Lane>(vmovl_s8(as<int8x8_t>(low)))
                                       : as<Lane>(vmovl_u8(low)));
  } else if constexpr (Width == 2) {
    return widen<To, Signed, 4>(Signed ? as<Lane>(vmovl_s16(as<int16x4_t>(low)))
                                       : as<Lane>(vmovl_u16(as<uint16x4_t>(low))));
  } else {
    return widen<To, Signed, 8>(Signed ? as<Lane>(vmovl_s32(as<int32x2_t>(low)))
                                       : as<Lane>(vmovl_u32(as<uint32x2_t>(low))));
  }
}

template <class To, class From>
TENSORWIRE_INLINE Batch<To> load_widened(const std::byte* in) {
  std::uint64_t bits = 0;
  __builtin_memcpy(&bits, in, Batch<To>::size * sizeof(From));
  return widen<To, std::is_signed_v<From>, sizeof(From)>(as<Lane>(U64(bits)));
}

TENSORWIRE_INLINE U8 narrow(U16 a, U16 b) { return vuzp1q_u8(as<U8>(a), as<U8>(b)); }
TENSORWIRE_INLINE U16 narrow(U32 a, U32 b) { return vuzp1q_u16(as<U16>(a), as<U16>(b)); }
TENSORWIRE_INLINE U32 narrow(U64 a, U64 b) { return vuzp1q_u32(as<U32>(a), as<U32>(b)); }

TENSORWIRE_INLINE U8 pack_saturated(I16 a, I16 b) { return vqmovun_high_s16(vqmovun_s16(a), b); }

TENSORWIRE_INLINE U8 shuffle(U8 bytes, U8 indices) { return vqtbl1q_u8(bytes, indices); }

TENSORWIRE_INLINE U8 look_up_nibbles(U8 bytes, U8 indices) {
  return shuffle(bytes, indices & U8(0x8f));
}

TENSORWIRE_INLINE U8 interleave_low(U8 a, U8 b) { return vzip1q_u8(a, b); }
TENSORWIRE_INLINE U8 interleave_high(U8 a, U8 b) { return vzip2q_u8(a, b); }
TENSORWIRE_INLINE U16 interleave_low(U16 a, U16 b) { return vzip1q_u16(a, b); }
TENSORWIRE_INLINE U16 interleave_high(U16 a, U16 b) { return vzip2q_u16(a, b); }
TENSORWIRE_INLINE U32 interleave_low(U32 a, U32 b) { return vzip1q_u32(a, b); }
TENSORWIRE_INLINE U32 interleave_high(U32 a, U32 b) { return vzip2q_u32(a, b); }
TENSORWIRE_INLINE U64 interleave_low(U64 a, U64 b) { return vzip1q_u64(a, b); }
TENSORWIRE_INLINE U64 interleave_high(U64 a, U64 b) { return vzip2q_u64(a, b); }

TENSORWIRE_INLINE U8 for_interleaving(U8 bytes) { return bytes; }

TENSORWIRE_INLINE U16 multiply(U16 a, U16 b) { return vmulq_u16(a, b); }

TENSORWIRE_INLINE U32 merge_halves(U32 low, U32 high) { return vbslq_u32(U32(0xffff), low, high); }
TENSORWIRE_INLINE U64 merge_halves(U64 low, U64 high) {
  return vbslq_u64(U64(0xffffffff), low, high);
}

// Each step shifts an element's high half down and inserts it just above the bits of its low half.
TENSORWIRE_INLINE U32 join_groups(U8 groups) {
  const uint16x8_t pairs = as<uint16x8_t>(groups);
  const uint32x4_t quads = as<uint32x4_t>(vsliq_n_u16(pairs, vshrq_n_u16(pairs, 8), 7));
  return vsliq_n_u32(quads, vshrq_n_u32(quads, 16), 14);
}

TENSORWIRE_INLINE U64 join_halves(U32 halves) {
  const uint64x2_t whole = as<uint64x2_t>(halves);
  return vsliq_n_u64(whole, vshrq_n_u64(whole, 32), 28);
}

TENSORWIRE_INLINE std::uint64_t top_bits(U8 bytes) { return lane_top_bits(bytes); }

TENSORWIRE_INLINE std::uint64_t word_flags(U16 mask) {
  const uint16x8_t own_bit{1, 2, 4, 8, 16, 32, 64, 128};
  return vaddvq_u16(vandq_u16(mask, own_bit));
}

template <class B>
TENSORWIRE_INLINE bool no_common_bits(B a, B b) {
  return vmaxvq_u32(as<U32>(a & b)) == 0;
}

TENSORWIRE_INLINE U64 sum_bytes(U8 bytes) { return vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(bytes))); }

// Arm cores notice a run of whole-line stores and stop allocating in the cache by themselves.
TENSORWIRE_INLINE void stream_batch(std::byte* out, U8 batch) { store_batch(out, batch); }
TENSORWIRE_INLINE void finish_streaming() {}
TENSORWIRE_INLINE bool streaming_pays() { return true; }
TENSORWIRE_INLINE bool library_copy_is_best() { return true; }
TENSORWIRE_INLINE bool library_stream_is_best() { return true; }

TENSORWIRE_INLINE F32 load_float16(const std::byte* in) {
  return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(reinterpret_cast<const std::uint8_t*>(in))));
}

TENSORWIRE_INLINE void store_float16(std::byte* out, F32 floats) {
  vst1_u8(reinterpret_cast<std::uint8_t*>(out), vreinterpret_u8_f16(vcvt_f16_f32(floats)));
}

TENSORWIRE_INLINE F32 nearest_whole(F32 floats) { return vrndnq_f32(floats); }

TENSORWIRE_INLINE F32 to_float32(F64 first, F64 second) {
  return vcvt_high_f32_f64(vcvt_f32_f64(first), second);
}

TENSORWIRE_INLINE F64 load_float32_as_float64(const std::byte* in) {
  return vcvt_f64_f32(vreinterpret_f32_u8(vld1_u8(reinterpret_cast<const std::uint8_t*>(in))));
}

TENSORWIRE_INLINE void store_float64(std::byte* out, F32 floats) {
  store_batch(out, vcvt_f64_f32(vget_low_f32(floats)));
  store_batch(out + batch_size, vcvt_high_f64_f32(floats));
}

class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (saved_ != 0) set(0);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (saved_ != 0) set(saved_);
  }

 private:
  static std::uint64_t get() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

  std::uint64_t saved_ = get();
};

}  // namespace tensorwire::simd::neon
