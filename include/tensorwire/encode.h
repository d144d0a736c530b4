#pragma once

#include <concepts>
#include <cstddef>
#include <ranges>
#include <span>
#include <string>
#include <utility>

#include "tensorwire/convert.h"
#include "tensorwire/options.h"
#include "tensorwire/parts.h"
#include "tensorwire/shared_tensor.h"
#include "tensorwire/source.h"

// Each function writes one TensorProto. Unpadded raw and typed output is byte for byte what
// protobuf writes. A message of 2 GiB or more is refused, since protobuf cannot read it.
//
// All of them also take a Tensor or SharedTensor, temporary or not, and with tensorwire/eigen.h
// or tensorwire/eigen_tensor.h, Eigen objects.
namespace tensorwire {
namespace detail {

TENSORWIRE_API Result<std::size_t> encode_into_bytes(const TensorView& tensor,
                                                     std::span<std::byte> out,
                                                     const EncodeOptions& options);

TENSORWIRE_API Result<std::size_t> strided_encoded_size(const StridedView& view,
                                                        const EncodeOptions& options);
TENSORWIRE_API Result<std::size_t> encode_strided_into(const StridedView& view,
                                                       std::span<std::byte> out,
                                                       const EncodeOptions& options);
TENSORWIRE_API Result<std::string> encode_strided(const StridedView& view,
                                                  const EncodeOptions& options);
TENSORWIRE_API Result<Parts> encode_strided_parts(const StridedView& view,
                                                  const EncodeOptions& options);

template <class R>
std::span<std::byte> writable_bytes_in(R& range) {
  return std::as_writable_bytes(std::span(std::ranges::data(range), std::ranges::size(range)));
}

template <class R>
concept ByteBuffer = ByteRange<R> && Writable<R> && std::ranges::borrowed_range<R>;

}  // namespace detail

/// The exact size of what the other functions write.
TENSORWIRE_API Result<std::size_t> encoded_size(TensorView tensor,
                                                const EncodeOptions& options = {});

/// Writes to the start of `out`, which must not overlap the tensor, and returns the size. Bytes
/// past that size are never touched, and a failure writes nothing.
template <detail::ByteBuffer R>
Result<std::size_t> encode_into(const TensorView& tensor, R&& out,
                                const EncodeOptions& options = {}) {
  return detail::encode_into_bytes(tensor, detail::writable_bytes_in(out), options);
}

TENSORWIRE_API Result<std::string> encode(TensorView tensor, const EncodeOptions& options = {});

/// Writes the header, and shares the payload if it is the tensor's own bytes (raw, or floats in
/// their typed field). A tensor that has no owner is copied.
TENSORWIRE_API Result<Parts> encode_parts(SharedTensor tensor, const EncodeOptions& options = {});

template <detail::Source S>
Result<std::size_t> encoded_size(const S& source, const EncodeOptions& options = {}) {
  return detail::with_elements(
      source, [&](const TensorView& v) { return encoded_size(v, options); },
      [&](const detail::StridedView& v) { return detail::strided_encoded_size(v, options); });
}

template <detail::Source S, detail::ByteBuffer R>
Result<std::size_t> encode_into(const S& source, R&& out, const EncodeOptions& options = {}) {
  const std::span<std::byte> bytes = detail::writable_bytes_in(out);
  return detail::with_elements(
      source, [&](const TensorView& v) { return detail::encode_into_bytes(v, bytes, options); },
      [&](const detail::StridedView& v) { return detail::encode_strided_into(v, bytes, options); });
}

template <detail::Source S>
Result<std::string> encode(const S& source, const EncodeOptions& options = {}) {
  return detail::with_elements(
      source, [&](const TensorView& v) { return encode(v, options); },
      [&](const detail::StridedView& v) { return detail::encode_strided(v, options); });
}

/// An Eigen object cannot be shared, so it is copied.
template <detail::Source S>
  requires(!std::derived_from<S, detail::OwnedView>)
Result<Parts> encode_parts(const S& source, const EncodeOptions& options = {}) {
  return detail::with_elements(
      source, [&](const TensorView& v) { return encode_parts(SharedTensor(v, nullptr), options); },
      [&](const detail::StridedView& v) { return detail::encode_strided_parts(v, options); });
}

}  // namespace tensorwire
