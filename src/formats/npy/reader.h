#pragma once

#include <optional>

#include "codec/elements/allowance.h"
#include "codec/elements/stored_array.h"
#include "formats/npy/header.h"
#include "tensorwire/decode.h"

namespace tensorwire::detail::formats {

/// Untyped items get `named_dtype`, if they can have it.
Result<NpyHeader> read_npy_header(const ByteSource& file, std::optional<DType> named_dtype);

/// Refuses a file that is shorter than its header says, or, unless lenient, longer by more than a
/// line end.
Status check_npy_size(const NpyHeader& header, const ByteSource& file, bool lenient);

/// For strings, `decoded_size` is an upper bound.
TensorInfo npy_info(const NpyHeader& header, std::size_t file_size,
                    std::optional<DType> convert_to);

/// Refuses a cast to `dtype` that does not exist, and an array that passes the limits.
Status charge_npy(const NpyHeader& header, DType dtype, Allowance& allowance);

/// The values of any dtype but string.
StoredArray npy_array(const NpyHeader& header, const ByteSource& file);

Result<Tensor> read_npy_strings(const NpyHeader& header, const ByteSource& file);

/// Makes every check, and reads the values.
Result<Tensor> read_npy(const ByteSource& file, const DecodeOptions& options);

}  // namespace tensorwire::detail::formats
