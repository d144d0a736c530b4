#include "cli/file_names.h"

#include <cctype>

#include "core/text.h"

namespace tensorwire::cli {
namespace {

std::string safe_stem(std::string_view name) {
  constexpr std::size_t longest = 200;  // of the 255 bytes that file systems allow
  std::string stem;
  bool after_replacement = false;
  while (!name.empty() && stem.size() < longest) {
    const detail::model::Character character = detail::model::take_character(name);
    const char32_t code = character.code;
    const bool kept = code >= 0x80 ? character.is_printable()
                                   : std::isalnum(static_cast<int>(code)) != 0 || code == '_' ||
                                         ((code == '.' || code == '-') && !stem.empty());
    if (kept && after_replacement && !stem.empty() && code != '.') stem += '_';
    if (kept) stem += character.bytes;
    after_replacement = !kept;
  }
  return stem.empty() ? "tensor" : stem;
}

}  // namespace

std::string FileStems::next(std::string_view name) {
  std::string stem = safe_stem(name);
  const auto [first, is_new] = taken_.emplace(detail::model::lower_case(stem), 1);
  if (is_new) return stem;
  std::size_t& number = first->second;
  while (true) {
    std::string numbered = stem + '-' + std::to_string(++number);
    if (taken_.emplace(detail::model::lower_case(numbered), 1).second) return numbered;
  }
}

}  // namespace tensorwire::cli
