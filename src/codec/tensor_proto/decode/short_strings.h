#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/wire/field.h"

namespace tensorwire::detail::codec {

/// The longest string whose length takes one byte.
inline constexpr std::size_t short_string_size = 127;

/// Walks the short strings of field `number` (below 16) at the start of `bytes`, for as long as
/// `use(chars, size)` returns true, and returns the bytes passed.
///
/// It stops early enough that short_string_size + 1 bytes can be read at every `chars`, so one
/// comparison bounds a whole field, and a copy may have a fixed size.
template <class Use>
[[gnu::always_inline]] inline std::size_t for_each_short_string(Bytes bytes, std::uint32_t number,
                                                                Use use) {
  constexpr std::size_t margin = 2 + short_string_size;
  if (bytes.size() <= margin) return 0;
  const auto tag = static_cast<std::byte>(number << 3 | static_cast<unsigned>(WireType::bytes));
  const std::byte* at = bytes.data();
  for (const std::byte* const stop = at + (bytes.size() - margin); at < stop;) {
    const auto size = static_cast<std::size_t>(at[1]);
    if (at[0] != tag || size > short_string_size || !use(at + 2, size)) break;
    at += 2 + size;
  }
  return static_cast<std::size_t>(at - bytes.data());
}

}  // namespace tensorwire::detail::codec
