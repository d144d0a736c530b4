#pragma once

#include <string>

#include "tensorwire/decode.h"
#include "tensorwire/types/source.h"

// NumPy's .npy format in memory; load, map_file and save handle it in files.
namespace tensorwire {

/// Checks the header, and that the file has the size it states, without reading the values. For
/// strings, `decoded_size` is an upper bound.
TENSORWIRE_API Result<TensorInfo> inspect_npy(Input file, const DecodeOptions& options = {});

/// Reads versions 1 to 3, in C or Fortran order and either byte order. Byte strings lose their
/// trailing NULs, as in NumPy, and Unicode strings become UTF-8. Object, structured, date and long
/// double arrays are `unsupported`. Bytes after the array, but for a line end, are `lossy` unless
/// `lenient` is set. Any bool but 0 is true.
TENSORWIRE_API Result<Tensor> decode_npy(Input file, const DecodeOptions& options = {});

/// Writes version 1, with the values at a multiple of 64 bytes; of the options, only `convert_to`
/// and `out_of_range` apply. A dtype that NumPy lacks is `unsupported`, and the error names one
/// that keeps its values. Strings become byte strings, so one that ends in NUL is `lossy`.
TENSORWIRE_API Result<std::string> encode_npy(TensorView tensor, const EncodeOptions& options = {});

template <detail::Source S>
Result<std::string> encode_npy(const S& source, const EncodeOptions& options = {}) {
  return detail::with_view(source, [&](const TensorView& v) { return encode_npy(v, options); });
}

}  // namespace tensorwire
