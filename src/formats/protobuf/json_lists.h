#pragma once

#include <google/protobuf/descriptor.h>

#include <string>

#include "core/status.h"

namespace tensorwire::detail::formats {

/// Protobuf's JSON parsers skip a null in a list, and some run nested lists together whatever their
/// lengths. Either shifts a tensor's values, and repeating the last one then hides the gap.
///
/// This refuses both in the repeated fields of `type`, and gives the text with even nested lists
/// flattened, so that every version of protobuf reads it alike.
Result<std::string> with_flat_lists(std::string json, const google::protobuf::Descriptor& type);

}  // namespace tensorwire::detail::formats
