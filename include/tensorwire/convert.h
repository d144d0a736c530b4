#pragma once

#include "tensorwire/tensor.h"
#include "tensorwire/types/options.h"
#include "tensorwire/types/source.h"

namespace tensorwire {

/// Copies a view, or anything else that encoders take, into a new tensor.
TENSORWIRE_API Result<Tensor> to_tensor(TensorView tensor);

/// Copies with a change of dtype, by the rules of `convert_to`:
///
///  - float16, bfloat16, float32 and float64 among each other, rounded once to nearest even;
///  - float8 and float4 kinds, and integers, to any of those four, also rounded once;
///  - bool to 0 and 1 of any number;
///  - integers among each other;
///  - floats to the nearest integers, here and in the encoders, if `out_of_range` is not `error`;
///  - any dtype to itself.
///
/// Quantized and sub-byte integers count as integers. Anything else is `unsupported`. A value that
/// `dtype` cannot hold is a `lossy` error, unless `out_of_range` says otherwise.
TENSORWIRE_API Result<Tensor> convert(TensorView tensor, DType dtype,
                                      OutOfRange out_of_range = OutOfRange::error);

/// The elements of a 4-bit or 2-bit dtype as ONNX Runtime and DLPack expect them: a uint8 tensor of
/// rank 1, with the first element in the low bits of a byte and zeros after the last. Any other
/// dtype is `unsupported`.
TENSORWIRE_API Result<Tensor> pack(TensorView tensor);

template <detail::Source S>
Result<Tensor> to_tensor(const S& source) {
  return detail::with_elements(source, [](detail::Elements elements) {
    return detail::convert_elements(elements, elements.dtype());
  });
}

template <detail::Source S>
Result<Tensor> convert(const S& source, DType dtype, OutOfRange out_of_range = OutOfRange::error) {
  return detail::with_elements(source, [&](detail::Elements elements) {
    return detail::convert_elements(elements, dtype, out_of_range);
  });
}

template <detail::Source S>
Result<Tensor> pack(const S& source) {
  return detail::with_view(source, [](const TensorView& view) { return pack(view); });
}

}  // namespace tensorwire
