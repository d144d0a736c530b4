#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "codec/wire/wire_output.h"
#include "tensorwire/types/tensor_view.h"

// The part of ValueWriter that is for strings. `field` is the typed field, or 0 for the raw layout.
namespace tensorwire::detail::codec {

/// How many strings must be written if the last one written repeats, and none means all empty.
std::size_t strings_without_tail(const TensorView& tensor);

std::size_t strings_size(const TensorView& tensor, std::size_t count, std::uint32_t field);

/// `size` is what strings_size gave.
void write_strings(const TensorView& tensor, std::size_t count, std::uint32_t field,
                   std::size_t size, WireOutput& out, const std::shared_ptr<const void>& owner);

}  // namespace tensorwire::detail::codec
