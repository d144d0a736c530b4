#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <string>

#include "tensorwire/input.h"
#include "tensorwire/options.h"
#include "tensorwire/tensor.h"

// Each function reads one serialized TensorProto, never past its end, and keeps nothing of it
// (but view, which points into it). Bad input gives an Error with the offset of the fault.
namespace tensorwire {

struct TensorInfo {
  DType dtype = DType::float32;  ///< As on the wire, before `convert_to`.
  Shape shape;
  Encoding encoding = Encoding::typed;  ///< raw or typed.
  std::string name;                     ///< ONNX only.
  std::size_t wire_size = 0;            ///< Of the whole TensorProto.
  /// The memory that decoding takes, after `convert_to`; for strings in `tensor_content`, a little
  /// more than that. It is what the input claims: no limit has been applied to it.
  std::size_t decoded_size = 0;
  bool external = false;  ///< ONNX only: the values are in another file.
};

/// Checks framing, dtype and shape without reading the values, so decode may still fail.
TENSORWIRE_API Result<TensorInfo> inspect(Input wire, const DecodeOptions& options = {});

TENSORWIRE_API Result<Tensor> decode(Input wire, const DecodeOptions& options = {});

/// Decodes into `reused`, and allocates only if its memory is too small. After a failure it is
/// empty (float32 of shape [0]) and can be reused.
TENSORWIRE_API Result<void> decode_into(Input wire, Tensor& reused,
                                        const DecodeOptions& options = {});

namespace detail {
TENSORWIRE_API Result<Shape> decode_into_bytes(const Input& wire, DType dtype,
                                               std::span<std::byte> out,
                                               const DecodeOptions& options);
}

/// Decodes into the start of `out`, whose element type must match the dtype after `convert_to`.
///
/// Elements past the tensor's are never touched. A fault in the values themselves leaves the
/// tensor's part of `out` unspecified; any other failure leaves all of it as it was.
template <detail::ElementRange R>
  requires detail::Writable<R> && std::ranges::borrowed_range<R>
Result<Shape> decode_into(Input wire, R&& out, const DecodeOptions& options = {}) {
  const std::span elements(std::ranges::data(out), std::ranges::size(out));
  return detail::decode_into_bytes(wire, dtype_of<std::ranges::range_value_t<R>>,
                                   std::as_writable_bytes(elements), options);
}

/// Points at the values inside `wire`, or says why it cannot (`not_viewable`): they have to be one
/// run of final bytes, in one slice, aligned for the element type.
TENSORWIRE_API Result<TensorView> view(Input wire, const DecodeOptions& options = {});

template <detail::TemporaryInput R>
Result<TensorView> view(R&&, const DecodeOptions& = {}) = delete;  // it would dangle

}  // namespace tensorwire
