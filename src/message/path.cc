#include "message/path.h"

#include <charconv>

#include "codec/requests/received.h"
#include "tensorwire/types/tensor_set.h"

namespace tensorwire {
namespace detail::message {
namespace {

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

bool unescape(std::string_view& text, std::string& key) {
  if (consume(text, "u00")) {
    unsigned code = 0;
    const char* const end = text.data() + std::min<std::size_t>(text.size(), 2);
    if (std::from_chars(text.data(), end, code, 16).ptr - text.data() != 2) return false;
    key += static_cast<char>(code);
    text.remove_prefix(2);
    return true;
  }
  const std::size_t letter =
      text.empty() ? std::string_view::npos : json_escape_letters.find(text[0]);
  if (letter == std::string_view::npos) return false;
  key += json_escaped_characters[letter];
  text.remove_prefix(1);
  return true;
}

bool take_subscript(std::string_view& text, PathStep& step) {
  step.quoted = consume(text, "\"");
  std::string& key = step.subscript.emplace(take_until(text, step.quoted ? "\"\\" : "]"));
  while (consume(text, "\\")) {
    if (!unescape(text, key)) return false;
    key += take_until(text, "\"\\");
  }
  return consume(text, step.quoted ? "\"]" : "]");
}

}  // namespace

std::optional<std::vector<PathStep>> split_path(std::string_view path) {
  std::vector<PathStep> steps;
  if (path == root_path) return steps;
  do {
    PathStep& step = steps.emplace_back();
    step.field = take_until(path, ".[");
    if (step.field.empty()) return std::nullopt;
    if (consume(path, "[") && !take_subscript(path, step)) return std::nullopt;
  } while (consume(path, "."));
  if (!path.empty()) return std::nullopt;
  return steps;
}

}  // namespace detail::message

using namespace detail::message;

std::string key_path(std::string_view field, std::string_view key) {
  return entry_path(field, key);
}

}  // namespace tensorwire
