#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "core/layers.h"
#include "tensorwire/text.h"

namespace tensorwire::detail::core {

using tensorwire::escaped;
using tensorwire::in_quotes;
using tensorwire::json_string;

inline std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> texts) {
  return std::ranges::find(texts, text) != texts.end();
}

/// Strict UTF-8, as protobuf asks of a proto3 string: no overlong form, surrogate or cut character.
bool is_utf8(std::string_view text);

/// Text from the input, made fit for an error's message: escaped, and if very long, less its
/// middle.
std::string printable(std::string_view text);

/// Each character of the first has a JSON escape of a backslash and the same of the second.
inline constexpr std::string_view json_escaped_characters = "\"\\\b\f\n\r\t";
inline constexpr std::string_view json_escape_letters = "\"\\bfnrt";

/// Appends a JSON string that escapes only what JSON demands, and keeps every other byte.
void append_quoted(std::string& out, std::string_view text);

/// The text with its ASCII letters in lower case.
std::string lower_case(std::string_view text);

}  // namespace tensorwire::detail::core
