#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <span>

#include "tensorwire/encode.h"
#include "tensorwire/result.h"
#include "tensorwire/types/input.h"

// The varints of one packed field, without its tag and length: for code that does its own framing,
// as with protozero. They are the values of an int32, int64, uint32, uint64, bool or enum field.
namespace tensorwire {
namespace detail {

template <class R>
concept IntegerRange = ElementRange<R> && std::integral<std::ranges::range_value_t<R>>;

TENSORWIRE_API Result<std::size_t> decode_packed_bytes(const Input& payload, DType dtype,
                                                       std::span<std::byte> out);
TENSORWIRE_API std::size_t packed_size_of_bytes(DType dtype, Bytes values) noexcept;
TENSORWIRE_API Result<std::size_t> encode_packed_bytes(DType dtype, Bytes values,
                                                       std::span<std::byte> out);

}  // namespace detail

/// How many varints there are. One that is cut off, or longer than ten bytes, is `malformed`.
TENSORWIRE_API Result<std::size_t> count_packed(Input payload);

/// Decodes into the start of `out`, which must not overlap the payload, and returns the count.
/// A value that fits the element neither as a signed nor as an unsigned number is `lossy`. A bool
/// is true for all but 0.
///
/// Elements past the count are never touched. After a failure, the others are unspecified.
template <detail::IntegerRange R>
  requires detail::Writable<R> && std::ranges::borrowed_range<R>
Result<std::size_t> decode_packed(Input payload, R&& out) {
  const std::span elements(std::ranges::data(out), std::ranges::size(out));
  return detail::decode_packed_bytes(payload, dtype_of<std::ranges::range_value_t<R>>,
                                     std::as_writable_bytes(elements));
}

/// The exact size of what encode_packed writes. A negative value of any type takes ten bytes.
template <detail::IntegerRange R>
std::size_t packed_size(const R& values) noexcept {
  return detail::packed_size_of_bytes(dtype_of<std::ranges::range_value_t<R>>,
                                      detail::bytes_of(values));
}

/// Writes to the start of `out`, which must not overlap the values, and returns the size. Bytes
/// past that size are never touched, and a failure writes nothing.
template <detail::IntegerRange R, detail::ByteBuffer B>
Result<std::size_t> encode_packed(const R& values, B&& out) {
  const std::span bytes(std::ranges::data(out), std::ranges::size(out));
  return detail::encode_packed_bytes(dtype_of<std::ranges::range_value_t<R>>,
                                     detail::bytes_of(values), std::as_writable_bytes(bytes));
}

}  // namespace tensorwire
