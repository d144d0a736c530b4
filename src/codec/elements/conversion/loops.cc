#include "codec/elements/conversion/loops.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>

#include "codec/elements/cast.h"
#include "codec/elements/conversion/minifloat.h"
#include "codec/elements/kernel_choice.h"
#include "core/dtype_traits.h"
#include "simd/float_formats.h"
#include "simd/kernels.h"
#include "simd/scalar/convert.h"
#include "tensorwire/types/element.h"

namespace tensorwire::detail::codec {
namespace {

template <class T>
T load_at(const std::byte* elements, std::size_t index) {
  T value;
  std::memcpy(&value, elements + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store_at(std::byte* elements, std::size_t index, T value) {
  std::memcpy(elements + index * sizeof(T), &value, sizeof(T));
}

// Calls `use` with a zero of the unsigned type that has `size` bytes.
template <class Use>
auto with_word(std::size_t size, Use use) {
  switch (size) {
    case 1: return use(std::uint8_t{});
    case 2: return use(std::uint16_t{});
    case 4: return use(std::uint32_t{});
    default: return use(std::uint64_t{});
  }
}

// Calls `use` with a zero of the integer type that stores `dtype`.
template <class Use>
auto with_integer_type(DType dtype, Use use) {
  return with_word(traits(dtype).size, [&]<class Word>(Word) {
    return traits(dtype).family == Family::signed_integer ? use(std::make_signed_t<Word>{})
                                                          : use(Word{});
  });
}

// The values that two integer dtypes share.
struct SharedRange {
  SharedRange(DType from, DType to) {
    const auto is_signed = [](DType dtype) {
      return traits(dtype).family == Family::signed_integer;
    };
    high = std::min(UINT64_MAX >> (64 - 8 * traits(from).size + (is_signed(from) ? 1 : 0)),
                    UINT64_MAX >> (64 - traits(to).bits + (is_signed(to) ? 1 : 0)));
    low = is_signed(from) && is_signed(to) ? ~high : 0;
  }

  std::uint64_t low;  // in two's complement
  std::uint64_t high;
};

// The bits that tell whether an element of a floating dtype is zero.
std::uint64_t magnitude_bits(DType dtype) { return UINT64_MAX >> (65 - traits(dtype).bits); }

std::uint64_t infinity_bits(DType dtype) {
  return dtype == DType::float16    ? simd::Float16::infinity
         : dtype == DType::bfloat16 ? simd::Bfloat16::infinity
         : dtype == DType::float32  ? simd::Float32::infinity
                                    : simd::Float64::infinity;
}

// Where a result has the magnitude `found` and its source is not `unless`, it gets `wanted`.
void replace_results(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out,
                     std::optional<std::uint64_t> unless, std::uint64_t found,
                     std::uint64_t wanted) {
  with_word(traits(from).size, [&]<class From>(From) {
    with_word(traits(to).size, [=]<class To>(To) {
      const auto from_mask = static_cast<From>(unless ? magnitude_bits(from) : 0);
      const auto spared = static_cast<From>(unless.value_or(1));
      const auto to_mask = static_cast<To>(magnitude_bits(to));
      const auto change = static_cast<To>(found ^ wanted);
      for (std::size_t i = 0; i < count; ++i) {
        const To result = load_at<To>(out, i);
        const bool replaces = ((result & to_mask) == static_cast<To>(found)) &
                              ((load_at<From>(in, i) & from_mask) != spared);
        store_at(out, i, static_cast<To>(replaces ? result ^ change : result));
      }
    });
  });
}

// The number 1 as a numeric dtype holds it; of a complex number, the real part.
std::uint64_t bits_of_one(DType dtype) {
  constexpr auto float_one = std::bit_cast<std::uint32_t>(1.0F);
  switch (dtype) {
    case DType::float16: return 0x3c00;
    case DType::bfloat16: return float_one >> 16;
    case DType::float32:
    case DType::complex64: return float_one;
    case DType::float64:
    case DType::complex128: return std::bit_cast<std::uint64_t>(1.0);
    default:
      if (traits(dtype).is_integer()) return 1;
      const auto& values = minifloat_values(dtype);
      return static_cast<std::uint64_t>(std::ranges::find(values, float_one) - values.begin());
  }
}

template <class Word, std::size_t Words = 1>
void spread_bools(const std::byte* in, std::size_t count, std::byte* out, std::uint64_t one) {
  for (std::size_t i = 0; i < count; ++i) {
    store_at(out, i * Words, static_cast<Word>(in[i] != std::byte{} ? one : 0));
    if constexpr (Words == 2) store_at(out, i * Words + 1, Word{});
  }
}

// For what the kernel does not take: doubles, and integers of 32 bits or more.
bool round_doubles(const std::byte* in, std::size_t count, DType to, std::byte* out, bool clamps) {
  const bool is_signed = traits(to).family == Family::signed_integer;
  const SharedRange range(is_signed ? DType::int64 : DType::uint64, to);
  const double end = std::ldexp(1.0, traits(to).bits - (is_signed ? 1 : 0));
  const double low = is_signed ? -end : 0;
  return with_integer_type(to, [&]<class To>(To) {
    bool held = true;
    for (std::size_t i = 0; i < count; ++i) {
      const double whole = simd::scalar::nearest_whole(load_at<double>(in, i));
      const bool fits = whole >= low && whole < end;
      held &= fits || (clamps && !std::isnan(whole));
      store_at(out, i,
               fits ? static_cast<To>(whole) : static_cast<To>(whole > 0 ? range.high : range.low));
    }
    return held;
  });
}

}  // namespace

bool holds_every_integer(DType from, DType to) {
  const SharedRange shared(from, to);
  return shared.high - shared.low == UINT64_MAX >> (64 - 8 * traits(from).size);
}

bool resize_integers(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out) {
  const SharedRange range(from, to);
  const auto& to_each_size =
      simd::active().resize_integers[number_format(from) - simd::float_format_count];
  return to_each_size[std::countr_zero(traits(to).size)](in, count, out, range.low,
                                                         range.high - range.low);
}

bool round_to_integers(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out,
                       bool clamps) {
  constexpr std::size_t step = 1024;
  alignas(64) std::array<std::byte, step * sizeof(double)> widened;
  alignas(64) std::array<std::byte, step * sizeof(std::int32_t)> rounded;
  const DType wide =
      from == DType::float64 || traits(to).size > 2 ? DType::float64 : DType::float32;
  const SharedRange range(DType::int32, to);
  bool held = true;
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t size = std::min(step, count - first);
    const std::byte* floats = in + first * traits(from).size;
    std::byte* const integers = out + first * traits(to).size;
    if (from != wide) {
      static_cast<void>(Cast(from, wide).apply(floats, size, widened.data(), 0));
      floats = widened.data();
    }
    if (wide == DType::float64) {
      held &= round_doubles(floats, size, to, integers, clamps);
      continue;
    }
    // A sum of floats is a NaN if one of them is, or if there are infinities of both signs.
    const auto has_nan = [&] {
      if (!std::isnan(simd::active().measure_spread[0](floats, size).sum)) return false;
      for (std::size_t i = 0; i < size; ++i) {
        if (std::isnan(load_at<float>(floats, i))) return true;
      }
      return false;
    };
    held &= simd::active().round_floats(floats, size, rounded.data(),
                                        static_cast<float>(static_cast<std::int64_t>(range.low)),
                                        static_cast<float>(range.high)) ||
            (clamps && !has_nan());
    resize_integers(DType::int32, rounded.data(), size, to, integers);
  }
  return held;
}

void clamp_infinities(DType from, const std::byte* in, std::size_t count, DType to,
                      std::byte* out) {
  const bool has_infinity = traits(from).family == Family::floating;
  replace_results(from, in, count, to, out,
                  has_infinity ? std::optional(infinity_bits(from)) : std::nullopt,
                  infinity_bits(to), infinity_bits(to) - 1);
}

void clamp_integers(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out) {
  const SharedRange range(from, to);
  with_integer_type(from, [&]<class From>(From) {
    with_word(traits(to).size, [=]<class To>(To) {
      const auto low = static_cast<From>(range.low);
      const auto high = static_cast<From>(range.high);
      for (std::size_t i = 0; i < count; ++i) {
        store_at(out, i, static_cast<To>(std::min(std::max(load_at<From>(in, i), low), high)));
      }
    });
  });
}

std::size_t find_nonzero(DType dtype, const std::byte* floats, std::size_t count) {
  if (dtype == DType::float8_e8m0fnu) return 0;
  return with_word(traits(dtype).size, [&]<class Word>(Word) {
    constexpr std::size_t stretch = 256 / sizeof(Word);
    const auto is_zero = [](Word bits) { return static_cast<Word>(bits << 1) == 0; };
    std::size_t i = 0;
    if (count == 0 || !is_zero(load_at<Word>(floats, 0))) return i;
    for (; count - i >= stretch; i += stretch) {
      Word any = 0;
      for (std::size_t k = 0; k < stretch; ++k) any |= load_at<Word>(floats, i + k);
      if (!is_zero(any)) break;
    }
    while (i < count && is_zero(load_at<Word>(floats, i))) ++i;
    return i;
  });
}

void lift_vanished(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out) {
  const bool has_zero = from != DType::float8_e8m0fnu;
  replace_results(from, in, count, to, out,
                  has_zero ? std::optional<std::uint64_t>(0) : std::nullopt, 0, 1);
}

bool convert_floats(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out) {
  return simd::active().to_floats[number_format(from)][number_format(to)](in, count, out);
}

// bfloat16 holds every value of every small float, so the other formats are made from it.
bool convert_minifloats(DType from, const std::byte* in, std::size_t count, DType to,
                        std::byte* out) {
  if (widens_directly(from, to)) {
    widen_minifloats(from, in, count, to, out);
    return true;
  }
  constexpr std::size_t step = 1024;
  alignas(64) std::array<std::byte, 2 * step> block;
  bool held = true;
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t size = std::min(step, count - first);
    widen_minifloats(from, in + first, size, DType::bfloat16, block.data());
    held &= convert_floats(DType::bfloat16, block.data(), size, to, out + first * traits(to).size);
  }
  return held;
}

std::string text_of_number(DType dtype, const std::byte* element) {
  if (traits(dtype).is_integer()) {
    return with_integer_type(dtype,
                             [&]<class T>(T) { return std::to_string(load_at<T>(element, 0)); });
  }
  std::array<char, 32> text{};
  const auto print = [&]<class T>(T value) {
    static_cast<void>(
        Cast(dtype, dtype_of<T>).apply(element, 1, reinterpret_cast<std::byte*>(&value), 0));
    return std::string(text.data(),
                       std::to_chars(text.data(), text.data() + text.size(), value).ptr);
  };
  return dtype == DType::float64 ? print(0.0) : print(0.0F);
}

void bools_to_numbers(const std::byte* in, std::size_t count, std::byte* out, DType to) {
  constexpr decltype(&spread_bools<std::uint8_t>) by_size[] = {
      spread_bools<std::uint8_t>, spread_bools<std::uint16_t>, spread_bools<std::uint32_t>,
      spread_bools<std::uint64_t>, spread_bools<std::uint64_t, 2>};
  by_size[std::countr_zero(traits(to).size)](in, count, out, bits_of_one(to));
}

}  // namespace tensorwire::detail::codec
