#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tensorwire::cli {

/// Whether there is a control character other than white space, as in any binary message of note.
bool has_control_characters(std::string_view bytes);

/// The content as UTF-8 with no byte order mark, or nothing if it is not text.
std::optional<std::string> as_text(std::string_view content);

}  // namespace tensorwire::cli
