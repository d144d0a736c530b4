#pragma once

#include <string>
#include <string_view>

namespace tensorwire::detail {

/// Strict UTF-8, as protobuf asks of a proto3 string: no overlong form, surrogate or cut character.
bool is_utf8(std::string_view text);

/// Text from the input, made fit for an error's message: control characters, direction overrides
/// and broken UTF-8 become \xNN, and the middle of a very long text is left out.
std::string printable(std::string_view text);

}  // namespace tensorwire::detail
