#pragma once

#include <cstddef>

#include "core/tensor_access.h"

namespace tensorwire::detail::codec {

/// Builds a tensor of strings in aligned memory of memory_size() bytes.
struct StringTable {
  static constexpr std::size_t memory_size(std::size_t strings, std::size_t characters) {
    return saturating_add(string_table_size(strings), characters);
  }

  StringTable(std::byte* out, std::size_t strings, std::size_t characters)
      : offsets(reinterpret_cast<std::size_t*>(out)),
        chars(out + string_table_size(strings)),
        capacity(characters) {
    offsets[0] = 0;
  }

  std::size_t* offsets;
  std::byte* chars;
  std::size_t capacity;   // of chars
  std::size_t count = 0;  // strings so far

  std::size_t used() const { return offsets[count]; }
  Bytes bytes() const { return {chars, used()}; }

  /// Makes the next string `size` long, and returns where its characters go.
  std::byte* add(std::size_t size) {
    const std::size_t start = used();
    offsets[++count] = start + size;
    return chars + start;
  }
};

}  // namespace tensorwire::detail::codec
