#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <utility>

#include "tensorwire/convert.h"
#include "tensorwire/types/options.h"
#include "tensorwire/types/parts.h"
#include "tensorwire/types/shared_tensor.h"
#include "tensorwire/types/source.h"

// Each function writes one TensorProto. Unpadded raw and typed output is byte for byte what
// protobuf writes. A message of 2 GiB or more is refused, since protobuf cannot read it.
//
// All of them take a TensorView or a StridedView, a Tensor or a SharedTensor, temporary or not, and
// with tensorwire/eigen.h or tensorwire/eigen_tensor.h, Eigen objects.
namespace tensorwire {
namespace detail {

TENSORWIRE_API Result<std::size_t> encoded_size_of(Elements elements, const EncodeOptions& options);
TENSORWIRE_API Result<std::size_t> encode_into_bytes(Elements elements, std::span<std::byte> out,
                                                     const EncodeOptions& options);
TENSORWIRE_API Result<std::string> encode_to_string(Elements elements,
                                                    const EncodeOptions& options);
TENSORWIRE_API Result<Parts> encode_to_parts(Elements elements,
                                             const std::shared_ptr<const void>& owner,
                                             const EncodeOptions& options);

template <class R>
std::span<std::byte> writable_bytes_in(R& range) {
  return std::as_writable_bytes(std::span(std::ranges::data(range), std::ranges::size(range)));
}

template <class R>
concept ByteBuffer = ByteRange<R> && Writable<R> && std::ranges::borrowed_range<R>;

}  // namespace detail

/// The exact size of what the other functions write.
template <detail::SourceOrView S = TensorView>
Result<std::size_t> encoded_size(const S& source, const EncodeOptions& options = {}) {
  return detail::with_elements(source, [&](detail::Elements elements) {
    return detail::encoded_size_of(elements, options);
  });
}

/// Writes to the start of `out`, which must not overlap the tensor, and returns the size. Bytes
/// past that size are never touched, and a failure writes nothing.
template <detail::SourceOrView S = TensorView, detail::ByteBuffer R>
Result<std::size_t> encode_into(const S& source, R&& out, const EncodeOptions& options = {}) {
  return detail::with_elements(source, [&](detail::Elements elements) {
    return detail::encode_into_bytes(elements, detail::writable_bytes_in(out), options);
  });
}

template <detail::SourceOrView S = TensorView>
Result<std::string> encode(const S& source, const EncodeOptions& options = {}) {
  return detail::with_elements(source, [&](detail::Elements elements) {
    return detail::encode_to_string(elements, options);
  });
}

/// Writes the header, and shares the payload if it is the tensor's own bytes (raw, or floats in
/// their typed field). A tensor that has no owner is copied.
inline Result<Parts> encode_parts(const SharedTensor& tensor, const EncodeOptions& options = {}) {
  return detail::encode_to_parts(tensor.view(), tensor.owner(), options);
}

/// A StridedView or an Eigen object cannot be shared, so it is copied.
template <detail::Source S>
  requires(!std::derived_from<S, detail::OwnedView>)
Result<Parts> encode_parts(const S& source, const EncodeOptions& options = {}) {
  return detail::with_elements(source, [&](detail::Elements elements) {
    return detail::encode_to_parts(elements, nullptr, options);
  });
}

}  // namespace tensorwire
