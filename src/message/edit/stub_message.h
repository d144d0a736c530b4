#pragma once

#include <span>
#include <string>

#include "codec/unread/proto_tensor.h"

namespace tensorwire::detail::message {

/// A copy of `message` in which each of these checked tensors is a stub, of the dtype that it is
/// converted to. Its dialect must have that dtype. Each is marked with its index and `parse_id`.
Result<std::string> with_stubs(const Reader& message, std::span<const ProtoTensor> tensors,
                               std::uint64_t parse_id);

}  // namespace tensorwire::detail::message
