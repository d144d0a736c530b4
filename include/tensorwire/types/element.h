#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <ranges>
#include <type_traits>

#include "tensorwire/types/dtype.h"

namespace tensorwire {

/// An IEEE half, for storage. Narrowing rounds to nearest even; convert() does whole tensors.
struct TENSORWIRE_API float16 {
  std::uint16_t bits;

  float16() = default;
  explicit float16(float value) noexcept;
  operator float() const noexcept;
};

/// The top half of a float, for storage. Narrowing rounds to nearest even.
struct TENSORWIRE_API bfloat16 {
  std::uint16_t bits;

  bfloat16() = default;
  explicit bfloat16(float value) noexcept;
  operator float() const noexcept;
};

namespace detail {

template <DType D>
using DTypeIs = std::integral_constant<DType, D>;

template <class T>
struct ElementDType {};

template <>
struct ElementDType<float> : DTypeIs<DType::float32> {};
template <>
struct ElementDType<double> : DTypeIs<DType::float64> {};
template <>
struct ElementDType<float16> : DTypeIs<DType::float16> {};
template <>
struct ElementDType<bfloat16> : DTypeIs<DType::bfloat16> {};
template <>
struct ElementDType<bool> : DTypeIs<DType::boolean> {};
template <>
struct ElementDType<std::complex<float>> : DTypeIs<DType::complex64> {};
template <>
struct ElementDType<std::complex<double>> : DTypeIs<DType::complex128> {};

template <class T, class... Choices>
concept OneOf = (std::same_as<T, Choices> || ...);

// By size, so that long and long long both work. Plain char is left out: its sign varies by CPU.
template <OneOf<signed char, short, int, long, long long> T>
struct ElementDType<T> : DTypeIs<sizeof(T) == 1   ? DType::int8
                                 : sizeof(T) == 2 ? DType::int16
                                 : sizeof(T) == 4 ? DType::int32
                                                  : DType::int64> {};
template <OneOf<unsigned char, unsigned short, unsigned, unsigned long, unsigned long long> T>
struct ElementDType<T> : DTypeIs<sizeof(T) == 1   ? DType::uint8
                                 : sizeof(T) == 2 ? DType::uint16
                                 : sizeof(T) == 4 ? DType::uint32
                                                  : DType::uint64> {};

}  // namespace detail

/// A C++ type that tensors hold.
template <class T>
concept Element = requires { detail::ElementDType<std::remove_cv_t<T>>::value; };

template <Element T>
inline constexpr DType dtype_of = detail::ElementDType<std::remove_cv_t<T>>::value;

namespace detail {

template <class R>
concept ElementRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                       Element<std::ranges::range_value_t<R>>;

template <class R>
concept Writable = !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>;

}  // namespace detail
}  // namespace tensorwire
