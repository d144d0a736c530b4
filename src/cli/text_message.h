#pragma once

#include <span>
#include <string>
#include <vector>

#include "schemas.h"

namespace tensorwire::cli {

/// A text that parsed as some type.
struct TextReading {
  MessageType type;
  std::string wire;
};

/// Parses text format or JSON as each of the types. If it is none of them, refuses the input with
/// the errors of those that came closest. `lenient` skips unknown fields.
std::vector<TextReading> parse_text(const std::string& text, std::span<const MessageType> types,
                                    const Schemas& schemas, bool lenient);

}  // namespace tensorwire::cli
