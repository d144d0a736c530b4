#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "formats/npy/header.h"
#include "tensorwire/options.h"
#include "tensorwire/tensor.h"

namespace tensorwire::detail {

/// Fills a buffer with the next bytes of some input.
using ReadNext = std::function<Status(std::span<std::byte>)>;

/// Refuses a file that is shorter than its header says, or, unless lenient, longer.
Status check_npy_size(const NpyHeader& header, std::size_t file_size, const DecodeOptions& options);

/// Refuses a conversion that does not exist, and an array that passes the limits.
Status check_npy_limits(const NpyHeader& header, const DecodeOptions& options);

/// Makes both checks, then reads the values, which `read_next` gives from their first byte on.
Result<Tensor> read_npy(const NpyHeader& header, std::size_t file_size, const ReadNext& read_next,
                        const DecodeOptions& options);

}  // namespace tensorwire::detail
