#pragma once

#include <cstddef>

// Words that are stored in another arrangement of their bits. `in` may be `out`.
namespace tensorwire::detail::codec {

/// Reverses each word of 1, 2, 4 or 8 bytes among `size` bytes.
void swap_byte_order(std::size_t word_size, const std::byte* in, std::size_t size, std::byte* out);

/// Turns 0, 1, 2, 3 into 0, -1, 1, -2, in `count` words of 4 or 8 bytes.
void undo_zigzag(std::size_t word_size, const std::byte* in, std::size_t count, std::byte* out);

}  // namespace tensorwire::detail::codec
