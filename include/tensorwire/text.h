#pragma once

#include <string>
#include <string_view>

#include "tensorwire/detail/export.h"

// Names and strings from a file may hold anything, such as a terminal's escape sequences. These
// functions make them safe to print. An Error's message has been escaped already.
namespace tensorwire {

/// The text with \xNN for each byte of a control character, a direction override or broken UTF-8.
TENSORWIRE_API std::string escaped(std::string_view text);

/// Escaped, between double quotes, with a backslash before any quote or backslash inside.
TENSORWIRE_API std::string in_quotes(std::string_view text);

/// A JSON string that is also safe on a terminal. Broken UTF-8 becomes U+FFFD.
TENSORWIRE_API std::string json_string(std::string_view text);

/// The bytes of the first UTF-8 character, or the first byte if that starts no valid character. It
/// is empty only for empty text. Use it to cut text between characters.
TENSORWIRE_API std::string_view first_character(std::string_view text) noexcept;

}  // namespace tensorwire
