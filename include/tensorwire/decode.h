#pragma once

#include <concepts>
#include <cstddef>
#include <string>

#include "tensorwire/tensor.h"
#include "tensorwire/types/destination.h"
#include "tensorwire/types/input.h"
#include "tensorwire/types/options.h"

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

namespace detail {

/// `DecodeOptions{}`, made once: making one takes as long as decoding a small tensor does.
inline const DecodeOptions& default_options() noexcept {
  static const union NeverDestroyed {
    NeverDestroyed() noexcept : options{} {}
    ~NeverDestroyed() {}  // NOLINT(modernize-use-equals-default): that would be deleted.
    DecodeOptions options;
  } shared;
  return shared.options;
}

}  // namespace detail

/// Checks framing, dtype and shape without reading the values, so decode may still fail.
TENSORWIRE_API Result<TensorInfo> inspect(Input wire,
                                          const DecodeOptions& options = detail::default_options());

TENSORWIRE_API Result<Tensor> decode(Input wire,
                                     const DecodeOptions& options = detail::default_options());

/// Decodes into `reused`, and allocates only if its memory is too small. After a failure it is
/// empty (float32 of shape [0]) and can be reused.
TENSORWIRE_API Result<void> decode_into(Input wire, Tensor& reused,
                                        const DecodeOptions& options = detail::default_options());

namespace detail {
TENSORWIRE_API Result<Shape> decode_to(const Input& wire, const Destination& out,
                                       const DecodeOptions& options);
}

/// Decodes into any other destination that tensorwire/types/destination.h lists, and gives the
/// tensor's shape. Elements past the tensor's are never touched.
template <detail::IsDestination D>
  requires(!std::same_as<D, Tensor&>)
Result<Shape> decode_into(Input wire, D&& out,
                          const DecodeOptions& options = detail::default_options()) {
  return detail::decode_to(wire, detail::destination_of(out), options);
}

/// Points at the values inside `wire`, or says why it cannot (`not_viewable`): they have to be one
/// run of final bytes, in one slice, aligned for the element type.
TENSORWIRE_API Result<TensorView> view(Input wire,
                                       const DecodeOptions& options = detail::default_options());

template <detail::TemporaryInput R>
Result<TensorView> view(R&&, const DecodeOptions& = {}) = delete;  // it would dangle

}  // namespace tensorwire
