#pragma once

#include <type_traits>

#include "simd/float_formats.h"
#include "simd/generic/element_block.h"
#include "simd/generic/isa.h"
#include "simd/scalar/convert.h"

static_assert(!__FINITE_MATH_ONLY__, "with -ffast-math, a NaN could be rounded to a number");

// A conversion to floats is a load, which gives float32 and checks the range, and a store. float32
// holds both 16-bit formats exactly. Only wide integers go to float64 without it.
namespace tensorwire::simd::TENSORWIRE_ISA {

TENSORWIRE_INLINE U32 nan_mask(F32 floats) { return as<U32>(xsimd::isnan(floats)); }

// Rounding float64 to float32 and then to 16 bits would round twice: 1 + 2^-11 + 2^-40 would become
// the tie 1 + 2^-11 and then 1, though it is nearer to 1 + 2^-10. So cut to 12 fraction bits, and
// set the last if anything was cut. That is exact in float32, and on the same side of every tie.
TENSORWIRE_INLINE F64 round_to_odd(F64 doubles) {
  const U64 cut((std::uint64_t{1} << 40) - 1);
  const U64 bits = as<U64>(doubles);
  return as<F64>((bits | ((bits & cut) + cut)) & ~cut);
}

template <class From, class To>
TENSORWIRE_INLINE F32 load_floats(const std::byte* in) {
  if constexpr (std::is_same_v<From, Float16>) {
    return load_float16(in);
  } else if constexpr (std::is_same_v<From, Bfloat16>) {
    const U32 bits = load_widened<std::uint32_t, std::uint16_t>(in) << 16;
    // Any other store quietens a NaN by itself.
    if constexpr (!std::is_same_v<To, Float32>) return as<F32>(bits);
    return as<F32>(bits | (nan_mask(as<F32>(bits)) & U32(Float32::quiet)));
  } else if constexpr (std::is_same_v<From, Float32>) {
    return load_batch<F32>(in);
  } else if constexpr (std::is_same_v<To, Float32>) {
    return to_float32(load_batch<F64>(in), load_batch<F64>(in + batch_size));
  } else {
    return to_float32(round_to_odd(load_batch<F64>(in)),
                      round_to_odd(load_batch<F64>(in + batch_size)));
  }
}

// Adding just under a half, plus the last kept bit, carries exactly when nearest-even rounds up.
TENSORWIRE_INLINE U32 to_bfloat16(F32 floats) {
  const U32 bits = as<U32>(floats);
  const U32 nan = nan_mask(floats);
  const U32 rounding = U32(0x7fff) + ((bits >> 16) & U32(1));
  return ((bits + (rounding & ~nan)) | (nan & U32(Float32::quiet))) >> 16;
}

inline constexpr std::size_t floats_per_step = 2 * F32::size;

/// The lower and the upper 16 bits of the floats of two batches, in the order of for_interleaving.
struct Halves {
  U16 low;
  U16 high;
};

TENSORWIRE_INLINE Halves halves_of(F32 first, F32 second) {
  const U8 apart = as<U8>(interleave_low(U64(0x0d0c090805040100), U64(0x0f0e0b0a07060302)));
  const U64 a = as<U64>(shuffle(as<U8>(first), apart));
  const U64 b = as<U64>(shuffle(as<U8>(second), apart));
  return {as<U16>(interleave_low(a, b)), as<U16>(interleave_high(a, b))};
}

/// Returns false if a value is near the end of the range or past it. Any other is rounded in 16
/// bits.
TENSORWIRE_INLINE bool store_bfloat16(std::byte* out, F32 first, F32 second) {
  const auto [low, high] = halves_of(first, second);
  if (top_bits(as<U8>(as<I16>(high & U16(0x7fff)) > I16(0x7f7e))) != 0) [[unlikely]] {
    store_batch(out, narrow(to_bfloat16(first), to_bfloat16(second)));
    return false;
  }
  // A tie counts as more than a half if the kept bits are odd.
  const auto rounds_up = as<I16>((low | (high & U16(1))) ^ U16(0x8000)) > I16(0);
  store_batch(out, for_interleaving(as<U8>(high - as<U16>(rounds_up))));
  return true;
}

template <class To>
TENSORWIRE_INLINE void store_floats(std::byte* out, F32 first, F32 second) {
  std::byte* second_out = out + F32::size * size_of<To>;
  if constexpr (std::is_same_v<To, Float16>) {
    store_float16(out, first);
    store_float16(second_out, second);
  } else if constexpr (std::is_same_v<To, Float32>) {
    store_batch(out, first);
    store_batch(second_out, second);
  } else {
    store_float64(out, first);
    store_float64(second_out, second);
  }
}

/// Calls `step(index)` for every `Step` elements of `count`, which is at least that many. The last
/// step overlaps the one before it.
template <std::size_t Step, class Use>
TENSORWIRE_INLINE void for_each_step(std::size_t count, Use step) {
  const std::size_t last = count - Step;
#pragma GCC unroll 2
  for (std::size_t i = 0; i < last; i += Step) step(i);
  step(last);
}

/// Loads floats, and notes whether any may be too large for `To`.
template <class From, class To>
class FloatLoader {
 public:
  TENSORWIRE_INLINE void convert_step(const std::byte* in, std::byte* out) {
    const F32 first = load_floats<From, To>(in);
    const F32 second = load_floats<From, To>(in + F32::size * size_of<From>);
    if constexpr (std::is_same_v<To, Bfloat16>) {
      if (!store_bfloat16(out, first, second)) largest_ = I16(0x7fff);
    } else {
      if constexpr (can_overflow<From, To> && size_of<From> == 2) {
        note(load_batch<I16>(in) & I16(0x7fff));
      } else if constexpr (can_overflow<From, To>) {
        const U32 top = U32(0x7fff0000);
        note(xsimd::max(as<I16>(as<U32>(first) & top), as<I16>(as<U32>(second) & top)));
      }
      store_floats<To>(out, first, second);
    }
  }

  /// Infinities, NaNs and the largest numbers that fit look too large as well, so a second pass
  /// tells them apart.
  TENSORWIRE_INLINE bool held_all(const std::byte* in, std::size_t count) const {
    if constexpr (can_overflow<From, To>) {
      constexpr auto limit = static_cast<std::int16_t>(least_overflow<Float32, To> >> 16);
      return !xsimd::any(largest_ > I16(limit - 1)) || !scalar::any_overflows<From, To>(in, count);
    } else {
      return true;
    }
  }

 private:
  TENSORWIRE_INLINE void note(I16 tops) { largest_ = xsimd::max(largest_, tops); }

  I16 largest_ = I16(0);  // the top 16 bits of float32 magnitudes
};

/// Loads integers, and notes whether `To` would round any.
template <class From, class To>
class IntegerLoader {
 public:
  TENSORWIRE_INLINE void convert_step(const std::byte* in, std::byte* out) {
    if constexpr (sizeof(From) >= 4 && std::is_same_v<To, Float64>) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < floats_per_step; i += F64::size) {
        store_batch(out + 8 * i, to_doubles(load_as<std::uint64_t, From>(in, i)));
      }
    } else {
      F32 floats[2];
      [[maybe_unused]] const bool are_small = load_small(in, floats);
      if constexpr (sizeof(From) >= 4) {
        if (!are_small) [[unlikely]] {
          floats[0] = load_large(in);
          floats[1] = load_large(in + F32::size * sizeof(From));
        }
      }
      if constexpr (std::is_same_v<To, Bfloat16>) {
        const auto [low, high] = halves_of(floats[0], floats[1]);
        if (is_always_exact<From, To> || no_common_bits(low, low)) [[likely]] {
          store_batch(out, for_interleaving(as<U8>(high)));
        } else {
          lost_ |= as<U64>(low);
          store_bfloat16(out, floats[0], floats[1]);
        }
      } else {
        if constexpr (std::is_same_v<To, Float16> && !is_always_exact<From, To>) {
          all_bits_ |= as<U32>(floats[0]) | as<U32>(floats[1]);
        }
        store_floats<To>(out, floats[0], floats[1]);
      }
    }
  }

  TENSORWIRE_INLINE bool held_all(const std::byte* /*in*/, std::size_t /*count*/) const {
    constexpr std::uint32_t past_float16 = (Float32::min_normal >> Float16::fraction_bits) - 1;
    return no_common_bits(lost_, lost_) && no_common_bits(all_bits_, U32(past_float16));
  }

 private:
  // An integer of this many bits, plus a sign, is exact in float32 and within the range of `To`.
  static constexpr int small_bits = std::is_same_v<To, Float16> ? 15 : 24;

  // Nearly all integers are small, and one instruction converts those.
  TENSORWIRE_INLINE static bool load_small(const std::byte* in, F32 (&floats)[2]) {
    U32 values[2];
    if constexpr (sizeof(From) <= 2) {
      values[0] = load_widened<std::uint32_t, From>(in);
      values[1] = load_widened<std::uint32_t, From>(in + F32::size * sizeof(From));
    } else {
      using Unsigned = std::make_unsigned_t<From>;
      using B = Batch<Unsigned>;
      constexpr Unsigned offset = std::is_signed_v<From> ? Unsigned{1} << small_bits : 0;
      constexpr int width = small_bits + (std::is_signed_v<From> ? 1 : 0);
      const auto at = [&](std::size_t i) { return load_batch<B>(in + i * batch_size); };
      B all = (at(0) + B(offset)) | (at(1) + B(offset));
      if constexpr (sizeof(From) == 8) {
        all |= (at(2) + B(offset)) | (at(3) + B(offset));
        values[0] = narrow(at(0), at(1));
        values[1] = narrow(at(2), at(3));
      } else {
        values[0] = at(0);
        values[1] = at(1);
      }
      if (!no_common_bits(all, B(static_cast<Unsigned>(~Unsigned{0} << width)))) return false;
    }
    floats[0] = xsimd::to_float(as<I32>(values[0]));
    floats[1] = xsimd::to_float(as<I32>(values[1]));
    return true;
  }

  // Of the bits that a double would round away, only whether there were any is kept. That is exact
  // in a double, and rounds to any narrower format as the integer itself does.
  TENSORWIRE_INLINE F32 load_large(const std::byte* in) {
    const auto doubles_at = [&](const std::byte* at) __attribute__((always_inline)) {
      U64 values = load_as<std::uint64_t, From>(at, 0);
      if constexpr (sizeof(From) == 8) {
        const U64 offset(std::is_signed_v<From> ? std::uint64_t{1} << 52 : 0);
        const U64 cut = U64(0x7ff) & ~as<U64>(((values + offset) >> 53) == U64(0));
        values = (values | ((values & cut) + cut)) & ~cut;
      }
      const F64 doubles = to_doubles(values);
      lost_ |= as<U64>(doubles) & U64((Float64::min_normal >> To::fraction_bits) - 1);
      if constexpr (std::is_same_v<To, Float16>) lost_ |= as<U64>(xsimd::abs(doubles) > F64(65504));
      return To::width == 16 ? round_to_odd(doubles) : doubles;
    };
    return to_float32(doubles_at(in), doubles_at(in + F64::size * sizeof(From)));
  }

  // Doubles from 2^52 on are 1 apart, and from 2^84 on 2^32 apart. So each half of an integer goes
  // into the low bits of such a double, whose own value is then taken away. Only the sum rounds.
  TENSORWIRE_INLINE F64 to_doubles(U64 values) {
    if constexpr (sizeof(From) == 4) {
      return as<F64>(values + as<U64>(F64(0x1.8p52))) - F64(0x1.8p52);
    } else {
      const F64 base(std::is_signed_v<From> ? 0x1p84 + 0x1p63 : 0x1p84);
      const F64 high = as<F64>((values >> 32) ^ as<U64>(base)) - base;
      const F64 low = as<F64>(merge_halves(values, as<U64>(F64(0x1p52)))) - F64(0x1p52);
      const F64 sum = high + low;
      if constexpr (std::is_same_v<To, Float64>) lost_ |= as<U64>(sum - high) ^ as<U64>(low);
      return sum;
    }
  }

  U64 lost_ = U64(0);      // not zero once an integer has been rounded
  U32 all_bits_ = U32(0);  // of the floats on their way to float16
};

template <class From, class To>
bool to_floats(const std::byte* in, std::size_t count, std::byte* out) {
  if (count < floats_per_step) return scalar::to_floats<From, To>(in, count, out);
  const DefaultFloatMode mode;
  std::conditional_t<std::is_integral_v<From>, IntegerLoader<From, To>, FloatLoader<From, To>>
      loader;
  for_each_step<floats_per_step>(count, [&](std::size_t i) __attribute__((always_inline)) {
    loader.convert_step(in + i * size_of<From>, out + i * size_of<To>);
  });
  return loader.held_all(in, count);
}

template <class From, class To>
bool resize_integers(const std::byte* in, std::size_t count, std::byte* out, std::uint64_t low,
                     std::uint64_t span) {
  using Unsigned = std::make_unsigned_t<From>;
  using B = Batch<Unsigned>;
  constexpr std::size_t step = batch_size / (sizeof(From) < sizeof(To) ? sizeof(From) : sizeof(To));
  if (count < step) return scalar::resize_integers<From, To>(in, count, out, low, span);
  const B lowest(static_cast<Unsigned>(low));
  B offsets(0);
  for_each_step<step>(count, [&](std::size_t first) __attribute__((always_inline)) {
    B some(0);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < step; i += B::size) {
      some |= load_batch<B>(in + (first + i) * sizeof(From)) - lowest;
    }
    offsets |= some;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < step; i += Batch<To>::size) {
      const std::byte* const at = in + (first + i) * sizeof(From);
      if constexpr (sizeof(From) <= sizeof(To)) {
        store_batch(out + (first + i) * sizeof(To), load_as<To, From>(at, 0));
      } else {
        store_batch(out + (first + i) * sizeof(To), load_narrowed<To, From, To>(at));
      }
    }
  });
  return no_common_bits(offsets, B(static_cast<Unsigned>(~span)));
}

inline bool round_floats(const std::byte* in, std::size_t count, std::byte* out, float low,
                         float high) {
  if (count < F32::size) return scalar::round_floats(in, count, out, low, high);
  const DefaultFloatMode mode;
  U32 lost(0);
  for_each_step<F32::size>(count, [&](std::size_t i) __attribute__((always_inline)) {
    const F32 whole = nearest_whole(load_batch<F32>(in + 4 * i));
    const F32 kept = xsimd::min(xsimd::select(whole >= F32(low), whole, F32(low)), F32(high));
    lost |= ~as<U32>(kept == whole);
    store_batch(out + 4 * i, xsimd::to_int(kept));
  });
  return no_common_bits(lost, lost);
}

inline void widen_float8(const std::byte* in, std::size_t count, std::byte* out,
                         const Float8Widening& widening) {
  if (count < batch_size) return scalar::widen_float8(in, count, out, widening);
  const U8 lows = load_every_lane(reinterpret_cast<const std::byte*>(widening.correction_low));
  const U8 highs = load_every_lane(reinterpret_cast<const std::byte*>(widening.correction_high));
  const U16 scale(widening.scale);
  const U16 bias(widening.bias);
  for_each_step<batch_size>(count, [&](std::size_t i) __attribute__((always_inline)) {
    const U8 bytes = for_interleaving(load_batch(in + i));
    const U8 magnitudes = bytes & U8(0x7f);
    // The sum has its top bit set for every byte that needs no correction.
    const U8 turned = ((bytes + U8(4)) & U8(0x7f)) + U8(0x74);
    const U8 indices = turned & ~as<U8>(bytes == U8(0x80));
    const U8 low = look_up_nibbles(lows, indices);
    const U8 high = look_up_nibbles(highs, indices) ^ (bytes & U8(0x80));
    store_batch(out + 2 * i, multiply(as<U16>(interleave_low(magnitudes, U8(0))), scale) + bias +
                                 as<U16>(interleave_low(low, high)));
    store_batch(out + 2 * i + batch_size,
                multiply(as<U16>(interleave_high(magnitudes, U8(0))), scale) + bias +
                    as<U16>(interleave_high(low, high)));
  });
}

}  // namespace tensorwire::simd::TENSORWIRE_ISA
