#pragma once

#include <deque>
#include <string>

#include "codec/tensor_proto/decode/plan.h"

namespace tensorwire::detail::message {

/// A copy of `message` in which each of these checked tensors is a stub, of the dtype that it is
/// converted to. Its dialect must have that dtype.
Result<std::string> with_stubs(const Reader& message, const std::deque<Plan>& tensors);

}  // namespace tensorwire::detail::message
