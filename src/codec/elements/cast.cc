#include "codec/elements/cast.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "codec/elements/minifloat.h"
#include "core/dtype_traits.h"
#include "simd/kernels.h"

namespace tensorwire::detail {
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

}  // namespace

bool Cast::exists(DType from, DType to) {
  const DTypeTraits& source = traits(from);
  const DTypeTraits& target = traits(to);
  if (from == to) return true;
  if (source.family == Family::floating) return target.family == Family::floating;
  if (source.is_integer() && target.is_integer()) return true;
  return to == DType::float32 && (source.is_integer() || source.family == Family::minifloat);
}

Status Cast::check(DType from, DType to) {
  if (exists(from, to)) return {};
  return fail(ErrorCode::unsupported, 0, "there is no conversion from ", from, " to ", to);
}

bool Cast::can_fail() const { return changes() && traits(to_).is_integer(); }

Status Cast::apply(const std::byte* in, std::size_t count, std::byte* out,
                   std::size_t first_index) const {
  const Family family = traits(from_).family;
  if (!changes()) {
    simd::active().copy(in, count * traits(from_).size, out);
  } else if (family == Family::floating) {
    simd::active().convert_floats[float_format(from_)][float_format(to_)](in, count, out);
  } else if (family == Family::minifloat) {
    const auto& values = minifloat_values(from_);
    for (std::size_t i = 0; i < count; ++i) store_at(out, i, values[load_at<std::uint8_t>(in, i)]);
  } else {
    return with_integer_type(from_, [=, to = to_]<class From>(From) -> Status {
      if (to != DType::float32) return convert_integers<From>(in, count, out, to, first_index);
      for (std::size_t i = 0; i < count; ++i) {
        store_at(out, i, static_cast<float>(load_at<From>(in, i)));
      }
      return {};
    });
  }
  return {};
}

std::optional<DType> conversion_in_message(DType dtype, std::optional<DType> convert_to) {
  const bool applies = convert_to && Cast::exists(dtype, *convert_to) &&
                       traits(dtype).is_integer() == traits(*convert_to).is_integer();
  return applies ? convert_to : std::nullopt;
}

}  // namespace tensorwire::detail
