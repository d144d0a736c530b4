#pragma once

#include <functional>

#include "codec/elements/cast.h"
#include "codec/elements/coding.h"
#include "core/status.h"
#include "tensorwire/types/tensor_view.h"

// The mirror of a stored array, for files that are written as a stream.
namespace tensorwire::detail::codec {

/// Makes every check on a tensor that is to be stored as `target`: that the cast exists, that each
/// byte is an element, and that each value fits.
Status check_writable(const TensorView& tensor, Target target);

/// Gives the bytes of a checked tensor to `sink`, in a little-endian coding: as they lie, or a
/// block at a time if they have to be cast or packed.
Status write_elements(const TensorView& tensor, const Coding& coding,
                      const std::function<Status(Bytes)>& sink,
                      OutOfRange out_of_range = OutOfRange::error);

}  // namespace tensorwire::detail::codec
