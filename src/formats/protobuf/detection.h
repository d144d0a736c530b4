#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/protobuf/schemas.h"
#include "formats/protobuf/wire_fit.h"

// Protobuf files do not say their type, so it is worked out from how well each candidate fits.
namespace tensorwire::detail::formats {

struct Identity {
  MessageType type;
  WireFit fit;
};

/// Unless `try_all`, it stops at a fit that leaves no doubt.
std::vector<Identity> read_as_each(std::string_view wire, std::span<const MessageType> types,
                                   bool try_all);

bool has_perfect(std::span<const Identity> readings);

/// Refuses a message of no known type, or one that fits several equally well.
Result<Identity> choose_type(std::vector<Identity> readings, std::string_view wire,
                             std::string_view file_name);

/// The error for a message that is of none of the types.
Error unknown_type();

struct TextIdentity {
  Identity identity;
  std::string wire;  // the message in binary
};

/// The same for text format and JSON.
Result<TextIdentity> identify_text(const std::string& text, std::span<const MessageType> types,
                                   const Schemas& schemas, bool lenient);

/// For a stated type that fits badly: "; it looks like" and a type that fits well, if there is one.
std::string better_type_hint(std::string_view wire, const Identity& stated, const Schemas& schemas);

}  // namespace tensorwire::detail::formats
