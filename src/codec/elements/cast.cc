#include "codec/elements/cast.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <type_traits>

#include "codec/elements/minifloat.h"
#include "core/dtype_traits.h"
#include "simd/kernels.h"
#include "tensorwire/element.h"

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

// Calls `use` with a zero of the integer type that stores `dtype`.
template <class Use>
Status with_integer_type(DType dtype, Use use) {
  switch (traits(dtype).storage) {
    case DType::int8: return use(std::int8_t{});
    case DType::int16: return use(std::int16_t{});
    case DType::int32: return use(std::int32_t{});
    case DType::int64: return use(std::int64_t{});
    case DType::uint8: return use(std::uint8_t{});
    case DType::uint16: return use(std::uint16_t{});
    case DType::uint32: return use(std::uint32_t{});
    default: return use(std::uint64_t{});
  }
}

// The values of T that an integer dtype can hold.
template <class T>
struct Range {
  explicit Range(DType dtype) {
    const bool is_signed = traits(dtype).family == Family::signed_integer;
    const std::uint64_t top = UINT64_MAX >> (64 - traits(dtype).bits + (is_signed ? 1 : 0));
    high = static_cast<T>(std::min<std::uint64_t>(top, std::numeric_limits<T>::max()));
    if constexpr (std::is_signed_v<T>) low = is_signed ? static_cast<T>(~high) : T{0};
  }

  // Both ends are a power of two from zero, so a value fits if it has no bit above the span.
  std::make_unsigned_t<T> excess(T value) const {
    using Unsigned = std::make_unsigned_t<T>;
    const auto span =
        static_cast<Unsigned>(static_cast<Unsigned>(high) - static_cast<Unsigned>(low));
    return static_cast<Unsigned>((static_cast<Unsigned>(value) - static_cast<Unsigned>(low)) &
                                 ~span);
  }

  T low = 0;
  T high;
};

template <class From, class To>
bool narrow_or_widen(const std::byte* in, std::size_t count, std::byte* out, Range<From> range) {
  std::make_unsigned_t<From> excess = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = load_at<From>(in, i);
    excess |= range.excess(value);
    store_at(out, i, static_cast<To>(value));
  }
  return excess == 0;
}

template <class From>
Status convert_integers(const std::byte* in, std::size_t count, std::byte* out, DType to,
                        std::size_t first_index) {
  const Range<From> range(to);
  const std::size_t size = traits(to).size;
  const auto convert = size == 1   ? narrow_or_widen<From, std::uint8_t>
                       : size == 2 ? narrow_or_widen<From, std::uint16_t>
                       : size == 4 ? narrow_or_widen<From, std::uint32_t>
                                   : narrow_or_widen<From, std::uint64_t>;
  if (convert(in, count, out, range)) return {};
  std::size_t i = 0;
  while (i + 1 < count && range.excess(load_at<From>(in, i)) == 0) ++i;
  return fail(ErrorCode::lossy, 0, "expected values that fit ", to, ", found ",
              load_at<From>(in, i), " at element ", first_index + i);
}

std::size_t float_format(DType dtype) {
  using enum simd::FloatFormat;
  return static_cast<std::size_t>(dtype == DType::float16    ? float16
                                  : dtype == DType::bfloat16 ? bfloat16
                                  : dtype == DType::float32  ? float32
                                                             : float64);
}

// Calls `widen(first, count, out)` for blocks of Wide values, and rounds those to `to`.
template <class Wide, class Widen>
void to_floats(std::size_t count, DType to, std::byte* out, Widen widen) {
  if (to == dtype_of<Wide>) return widen(0, count, out);
  constexpr std::size_t step = 512;
  const auto round = simd::active().convert_floats[float_format(dtype_of<Wide>)][float_format(to)];
  alignas(64) std::array<std::byte, step * sizeof(Wide)> block;
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t size = std::min(step, count - first);
    widen(first, size, block.data());
    round(block.data(), size, out + first * traits(to).size);
  }
}

// Keeps, of the bits that a double would round away, only whether there were any. That is exact in
// a double, and rounds to any narrower type as the integer itself does.
template <class T>
T with_sticky_bit(T value) {
  constexpr T low_bits = 0x7ff;
  const bool fits = value >> 53 == 0 || value >> 53 == static_cast<T>(-1);
  return fits || (value & low_bits) == 0 ? value : (value & ~low_bits) | (low_bits + 1);
}

template <class From>
void integers_to_floats(const std::byte* in, std::size_t count, std::byte* out, DType to) {
  const auto by_way_of = [&]<class Wide>(Wide, auto prepare) {
    to_floats<Wide>(count, to, out, [&](std::size_t first, std::size_t size, std::byte* wide) {
      for (std::size_t i = 0; i < size; ++i) {
        store_at(wide, i, static_cast<Wide>(prepare(load_at<From>(in, first + i))));
      }
    });
  };
  if (to == DType::float64) return by_way_of(double{}, std::identity());
  if (to == DType::float32 || sizeof(From) <= 2) return by_way_of(float{}, std::identity());
  if constexpr (sizeof(From) == 8) return by_way_of(double{}, with_sticky_bit<From>);
  by_way_of(double{}, std::identity());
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

void bools_to_numbers(const std::byte* in, std::size_t count, std::byte* out, DType to) {
  constexpr decltype(&spread_bools<std::uint8_t>) by_size[] = {
      spread_bools<std::uint8_t>, spread_bools<std::uint16_t>, spread_bools<std::uint32_t>,
      spread_bools<std::uint64_t>, spread_bools<std::uint64_t, 2>};
  by_size[std::countr_zero(traits(to).size)](in, count, out, bits_of_one(to));
}

}  // namespace

bool Cast::exists(DType from, DType to) {
  const DTypeTraits& source = traits(from);
  const DTypeTraits& target = traits(to);
  if (from == to) return true;
  // Of the numbers, only one lacks a zero.
  if (from == DType::boolean) return target.size != 0 && to != DType::float8_e8m0fnu;
  if (source.is_integer() && target.is_integer()) return true;
  return target.family == Family::floating && (source.is_integer() || source.is_floating());
}

Status Cast::check(DType from, DType to) {
  if (exists(from, to)) return {};
  return fail(ErrorCode::unsupported, 0, "there is no conversion from ", from, " to ", to);
}

bool Cast::can_fail() const {
  return changes() && traits(from_).is_integer() && traits(to_).is_integer();
}

Status Cast::apply(const std::byte* in, std::size_t count, std::byte* out,
                   std::size_t first_index) const {
  const Family family = traits(from_).family;
  if (!changes()) {
    simd::active().copy(in, count * traits(from_).size, out);
  } else if (family == Family::floating) {
    simd::active().convert_floats[float_format(from_)][float_format(to_)](in, count, out);
  } else if (family == Family::minifloat) {
    const auto& values = minifloat_values(from_);
    to_floats<float>(count, to_, out, [&](std::size_t first, std::size_t size, std::byte* wide) {
      for (std::size_t i = 0; i < size; ++i) {
        store_at(wide, i, values[load_at<std::uint8_t>(in, first + i)]);
      }
    });
  } else if (family == Family::boolean) {
    bools_to_numbers(in, count, out, to_);
  } else {
    return with_integer_type(from_, [=, to = to_]<class From>(From) -> Status {
      if (traits(to).is_integer()) return convert_integers<From>(in, count, out, to, first_index);
      integers_to_floats<From>(in, count, out, to);
      return {};
    });
  }
  return {};
}

std::optional<DType> conversion_of_kind(DType dtype, std::optional<DType> convert_to) {
  const bool applies = convert_to && dtype != DType::boolean && Cast::exists(dtype, *convert_to) &&
                       traits(dtype).is_integer() == traits(*convert_to).is_integer();
  return applies ? convert_to : std::nullopt;
}

std::optional<DType> conversion_in_message(DType dtype, std::optional<DType> convert_to) {
  if (!convert_to) return std::nullopt;
  const bool stays = traits(dtype).family == Family::minifloat && convert_to != DType::float32;
  return stays ? std::nullopt : conversion_of_kind(dtype, convert_to);
}

}  // namespace tensorwire::detail::codec
