#include "formats/protobuf/text_encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>

namespace tensorwire::detail::formats {
namespace {

std::optional<std::string> to_utf8(std::string_view content, const char* encoding) {
  std::string text(2 * content.size(), '\0');
  char* in = const_cast<char*>(content.data());  // iconv only reads it
  char* out = text.data();
  std::size_t in_left = content.size();
  std::size_t out_left = text.size();

  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

// Without a byte order mark, UTF-16 shows in the zero halves of its first characters.
const char* wide_encoding_of(std::string_view content) {
  if (content.size() < 4) return nullptr;
  if (content.starts_with({"\xff\xfe\0\0", 4})) return "UTF-32LE";
  if (content.starts_with({"\0\0\xfe\xff", 4})) return "UTF-32BE";
  if (content.starts_with("\xff\xfe") || (content[1] == 0 && content[3] == 0)) return "UTF-16LE";
  if (content.starts_with("\xfe\xff") || (content[0] == 0 && content[2] == 0)) return "UTF-16BE";
  return nullptr;
}

}  // namespace

bool has_control_characters(std::string_view bytes) {
  return std::ranges::any_of(bytes,
                             [](unsigned char c) { return c < ' ' && (c < '\t' || c > '\r'); });
}

bool could_be_text(std::string_view head) {
  return wide_encoding_of(head) != nullptr || !has_control_characters(head);
}

Result<std::optional<std::string>> as_text(std::string_view content) {
  const auto without_mark = [](std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    return std::optional<std::string>(
        text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
  };
  const char* const encoding = wide_encoding_of(content);
  if (encoding == nullptr)
    return has_control_characters(content) ? std::nullopt : without_mark(content);
  const auto text = to_utf8(content, encoding);
  if (text && !has_control_characters(*text)) return without_mark(*text);
  if (!content.starts_with("\xff\xfe")) return {std::nullopt};
  return fail(
      ErrorCode::malformed, 0,
      "it is UTF-16 but not text, as a binary file is after PowerShell's `>`, which damages it");
}

}  // namespace tensorwire::detail::formats
