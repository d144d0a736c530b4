#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "core/layers.h"

namespace tensorwire::detail::core {

inline std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The first character of some text, or its first byte if that starts no valid UTF-8.
struct Character {
  std::string_view bytes;
  char32_t code = 0;
  bool valid = false;

  /// Whether a terminal shows it, rather than obeys it.
  bool is_printable() const;
};

/// Removes the first character from text that is not empty.
Character take_character(std::string_view& text);

/// Strict UTF-8, as protobuf asks of a proto3 string: no overlong form, surrogate or cut character.
bool is_utf8(std::string_view text);

/// The text with \xNN for each byte of a control character, a direction override or broken UTF-8.
std::string escaped(std::string_view text);

/// Text from the input, made fit for an error's message: escaped, and if very long, less its
/// middle.
std::string printable(std::string_view text);

/// Escaped, between double quotes, with a backslash before any quote or backslash inside.
std::string in_quotes(std::string_view text);

/// Each character of the first has a JSON escape of a backslash and the same of the second.
inline constexpr std::string_view json_escaped_characters = "\"\\\b\f\n\r\t";
inline constexpr std::string_view json_escape_letters = "\"\\bfnrt";

/// Appends a JSON string that escapes only what JSON demands, and keeps every other byte.
void append_quoted(std::string& out, std::string_view text);

/// A JSON string that is also safe on a terminal. Broken UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

/// The text with its ASCII letters in lower case.
std::string lower_case(std::string_view text);

}  // namespace tensorwire::detail::core
