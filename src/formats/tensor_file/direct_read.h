#pragma once

#include <cstddef>
#include <optional>

#include "io/file.h"
#include "tensorwire/options.h"
#include "tensorwire/tensor.h"

namespace tensorwire::detail {

/// Decodes a TensorProto that is little more than one run of fixed-size values, by reading that run
/// from the file straight to its destination. For any other, it gives nothing and the caller has to
/// read the whole file. `head` is the start of the file, of `size` bytes in all.
std::optional<Result<Tensor>> read_payload_directly(const File& file, std::size_t size, Bytes head,
                                                    const DecodeOptions& options);

}  // namespace tensorwire::detail
