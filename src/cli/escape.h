#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tensorwire::cli {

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

/// The text with \xNN for each byte that is not part of a printable character.
std::string printable(std::string_view text);

/// Printable, between double quotes, with a backslash before any quote or backslash inside.
std::string in_quotes(std::string_view text);

/// A JSON string that is also printable. Broken UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

/// The text with its ASCII letters in lower case.
std::string lower_case(std::string text);

/// The columns that printable text takes, at one for each character.
std::size_t width_of(std::string_view text);

}  // namespace tensorwire::cli
