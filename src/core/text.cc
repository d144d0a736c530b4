#include "core/text.h"

#include <cstddef>
#include <cstdint>

namespace tensorwire::detail {
namespace {

struct Character {
  std::size_t size;  // 0 if the text does not start with a character
  char32_t code;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  if (lead < 0x80) return {1, lead};
  const std::size_t size = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || size == 0 || size > text.size()) return {};

  char32_t code = lead & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<std::uint8_t>(text[i]);
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3fU);
  }
  constexpr char32_t smallest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < smallest_of_size[size] || code > 0x10ffff || surrogate) return {};
  return {size, code};
}

bool steers_a_terminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t size = first_character(text).size;
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

std::string printable(std::string_view text) {
  constexpr std::size_t kept_at_each_end = 250;
  if (text.size() > 2 * kept_at_each_end) {
    return printable(text.substr(0, kept_at_each_end)) + "..." +
           printable(text.substr(text.size() - kept_at_each_end));
  }
  std::string out;
  while (!text.empty()) {
    const Character character = first_character(text);
    if (character.size == 0 || steers_a_terminal(character.code)) {
      constexpr std::string_view digits = "0123456789abcdef";
      const auto byte = static_cast<std::uint8_t>(text[0]);
      out += {'\\', 'x', digits[byte >> 4], digits[byte & 15]};
      text.remove_prefix(1);
    } else {
      out += text.substr(0, character.size);
      text.remove_prefix(character.size);
    }
  }
  return out;
}

}  // namespace tensorwire::detail
