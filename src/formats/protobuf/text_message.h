#pragma once

#include <span>
#include <string>
#include <vector>

#include "formats/protobuf/schemas.h"

namespace tensorwire::detail::formats {

/// A text that parsed as some type.
struct TextReading {
  MessageType type;
  std::string wire;
};

/// Parses text format or JSON as each of the types. If it is none of them, gives
/// the errors of those that came closest. `lenient` skips unknown fields.
Result<std::vector<TextReading>> parse_text(const std::string& text,
                                            std::span<const MessageType> types,
                                            const Schemas& schemas, bool lenient);

}  // namespace tensorwire::detail::formats
