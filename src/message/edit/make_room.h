#pragma once

#include <string_view>
#include <vector>

#include "core/status.h"
#include "message/descriptors.h"

namespace tensorwire::detail::message {

/// Gives `message` an empty tensor at each path that has none. It makes missing map entries and
/// singular messages, and appends a tensor at an index one past the end. It never replaces a member
/// of a oneof, or makes an element, such as a node, that would hold nothing but the tensor.
Status make_room(Message& message, std::vector<std::string_view> paths);

}  // namespace tensorwire::detail::message
