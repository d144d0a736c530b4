#include "escape.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdint>
#include <cstdio>

namespace tensorwire::cli {
namespace {

bool continues_a_character(char byte) { return (static_cast<std::uint8_t>(byte) & 0xc0) == 0x80; }

Character first_character(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  const Character lone_byte{text.substr(0, 1), lead, lead < 0x80};
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size < 2 || size > 4 || size > text.size()) return lone_byte;

  char32_t code = lead & (0x7fU >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if (!continues_a_character(byte)) return lone_byte;
    code = code << 6 | (static_cast<std::uint8_t>(byte) & 0x3fU);
  }
  const bool overlong = code < (size == 2 ? 0x80U : size == 3 ? 0x800U : 0x10000U);
  if (overlong || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return lone_byte;
  return {text.substr(0, size), code, true};
}

void append_byte_escapes(const Character& character, std::string& out) {
  for (const char byte : character.bytes) {
    char escape[8];
    std::snprintf(escape, sizeof escape, "\\x%02x", static_cast<std::uint8_t>(byte));
    out += escape;
  }
}

void append_json_escape(const Character& character, std::string& out) {
  char escape[16];
  std::snprintf(escape, sizeof escape, "\\u%04x", character.valid ? character.code : 0xfffdU);
  out += escape;
}

std::string escaped(std::string_view text, bool quoting,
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

bool Character::is_printable() const {
  const bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return valid && !control && !reorders;
}

Character take_character(std::string_view& text) {
  const Character character = first_character(text);
  text.remove_prefix(character.bytes.size());
  return character;
}

std::string printable(std::string_view text) { return escaped(text, false, append_byte_escapes); }

std::string in_quotes(std::string_view text) { return escaped(text, true, append_byte_escapes); }

std::string json_string(std::string_view text) { return escaped(text, true, append_json_escape); }

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return text;
}

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_a_character));
}

}  // namespace tensorwire::cli
