#include "core/text.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace tensorwire::detail::core {
namespace {

// One UTF-8 character, or one byte that starts none.
struct Character {
  std::string_view bytes;
  char32_t code = 0;
  bool valid = false;

  // Whether a terminal shows it, rather than obeys it.
  bool is_printable() const {
    const bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return valid && !control && !reorders;
  }
};

// The text must not be empty.
Character decode_character(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  const Character lone_byte{text.substr(0, 1), lead, lead < 0x80};
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return lone_byte;

  char32_t code = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return lone_byte;
    code = code << 6 | (static_cast<std::uint8_t>(byte) & 0x3fU);
  }
  const bool overlong = code < (size == 2 ? 0x80U : size == 3 ? 0x800U : 0x10000U);
  if (overlong || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return lone_byte;
  return {text.substr(0, size), code, true};
}

Character take_character(std::string_view& text) {
  const Character character = decode_character(text);
  text.remove_prefix(character.bytes.size());
  return character;
}

void append_hex_escape(std::string& out, char letter, std::uint32_t value, int digits) {
  out += {'\\', letter};
  while (digits-- > 0) out += "0123456789abcdef"[value >> (4 * digits) & 15];
}

void append_byte_escapes(const Character& character, std::string& out) {
  for (const char byte : character.bytes) {
    append_hex_escape(out, 'x', static_cast<std::uint8_t>(byte), 2);
  }
}

void append_json_escape(const Character& character, std::string& out) {
  append_hex_escape(out, 'u', character.valid ? character.code : 0xfffd, 4);
}

std::string with_escapes(std::string_view text, bool quoting,
                         void (*append_escape)(const Character&, std::string&)) {
  std::string out(quoting ? 1 : 0, '"');
  while (!text.empty()) {
    const Character character = take_character(text);
    if (quoting && (character.code == '"' || character.code == '\\')) out += '\\';
    if (character.is_printable()) {
      out += character.bytes;
    } else {
      append_escape(character, out);
    }
  }
  if (quoting) out += '"';
  return out;
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if ((text[0] & 0x80) == 0) {
      text.remove_prefix(1);
    } else if (!take_character(text).valid) {
      return false;
    }
  }
  return true;
}

std::string printable(std::string_view text) {
  constexpr std::size_t kept_at_each_end = 250;
  if (text.size() <= 2 * kept_at_each_end) return escaped(text);
  return escaped(text.substr(0, kept_at_each_end)) + "..." +
         escaped(text.substr(text.size() - kept_at_each_end));
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (code >= 0x20 && character != '"' && character != '\\') {
      out += character;
    } else if (const std::size_t letter = json_escaped_characters.find(character);
               letter != std::string_view::npos) {
      out += {'\\', json_escape_letters[letter]};
    } else {
      append_hex_escape(out, 'u', code, 4);
    }
  }
  out += '"';
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  });
  return lower;
}

}  // namespace tensorwire::detail::core

namespace tensorwire {

std::string escaped(std::string_view text) {
  return detail::core::with_escapes(text, false, detail::core::append_byte_escapes);
}

std::string in_quotes(std::string_view text) {
  return detail::core::with_escapes(text, true, detail::core::append_byte_escapes);
}

std::string json_string(std::string_view text) {
  return detail::core::with_escapes(text, true, detail::core::append_json_escape);
}

std::string_view first_character(std::string_view text) noexcept {
  return text.empty() ? text : detail::core::decode_character(text).bytes;
}

}  // namespace tensorwire
