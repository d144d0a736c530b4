#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/status.h"

namespace tensorwire::detail::formats {

/// Whether there is a control character other than white space, as in any binary message of note.
bool has_control_characters(std::string_view bytes);

/// Whether a file that starts so may be text, in any encoding.
bool could_be_text(std::string_view head);

/// The content as UTF-8 with no byte order mark, or nothing if it is not text.
Result<std::optional<std::string>> as_text(std::string_view content);

}  // namespace tensorwire::detail::formats
