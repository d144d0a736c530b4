#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "commands.h"
#include "schemas.h"
#include "wire_fit.h"

namespace tensorwire::cli {

/// What a file turned out to hold.
struct Identity {
  MessageType type;
  WireFit fit;
  /// If the file is text format or JSON, its message in binary.
  std::optional<std::string> wire_of_text{};
};

/// Works out the file's format, and its type unless the arguments state it. Refuses a file of
/// another kind, of no known type, or that fits several equally well.
Identity identify(std::string_view content, const std::string& file_name, const Schemas& schemas,
                  const ReadArguments& arguments);

/// For a stated type that fits badly: "; it looks like" and a type that fits well, if there is one.
std::string better_type_hint(std::string_view wire, const Identity& stated, const Schemas& schemas);

}  // namespace tensorwire::cli
