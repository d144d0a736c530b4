#pragma once

#include <optional>

#include "formats/npy/header.h"
#include "formats/tensors/array_tensor.h"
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

/// The array that the header describes. It can be read once the file's size has been checked.
TensorPointer npy_tensor(const NpyHeader& header, const Content& file,
                         const std::shared_ptr<const ExpectedChecksum>& checksum = {});

/// Makes every check but the limits', and gives the array.
Result<TensorPointer> open_npy(const Content& file, const DecodeOptions& options);

}  // namespace tensorwire::detail::formats
