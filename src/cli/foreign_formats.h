#pragma once

#include <optional>
#include <string_view>

namespace tensorwire::cli {

/// If the file is of a well-known kind that is not protobuf: what it is, and what to do about it.
std::optional<std::string_view> foreign_format(std::string_view content,
                                               std::string_view file_name);

/// The same for text, in UTF-8 with no byte order mark.
std::optional<std::string_view> foreign_text(std::string_view text);

}  // namespace tensorwire::cli
