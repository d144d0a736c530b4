#include "file_names.h"

#include <cctype>

#include "tensorwire/text.h"

namespace tensorwire::cli {
namespace {

std::string safe_stem(std::string_view name) {
  constexpr std::size_t longest = 200;  // of the 255 bytes that file systems allow
  std::string stem;
  bool after_replacement = false;
  while (!name.empty() && stem.size() < longest) {
    const std::string_view character = first_character(name);
    name.remove_prefix(character.size());
    const auto lead = static_cast<unsigned char>(character[0]);
    const bool kept = lead >= 0x80 ? escaped(character) == character
                                   : std::isalnum(lead) != 0 || lead == '_' ||
                                         ((lead == '.' || lead == '-') && !stem.empty());
    if (kept && after_replacement && !stem.empty() && lead != '.') stem += '_';
    if (kept) stem += character;
    after_replacement = !kept;
  }
  return stem.empty() ? "tensor" : stem;
}

}  // namespace

std::string in_lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string FileStems::next(std::string_view name) {
  std::string stem = safe_stem(name);
  const auto [first, is_new] = taken_.emplace(in_lower_case(stem), 1);
  if (is_new) return stem;
  std::size_t& number = first->second;
  while (true) {
    std::string numbered = stem + '-' + std::to_string(++number);
    if (taken_.emplace(in_lower_case(numbered), 1).second) return numbered;
  }
}

}  // namespace tensorwire::cli
