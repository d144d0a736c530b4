#pragma once

#include <span>
#include <string>

#include "codec/wire/reader.h"
#include "message/descriptors.h"

// What is handed to generic protobuf.
namespace tensorwire::detail::message {

/// Has protobuf parse `wire`, which is `original` or that with its tensors made stubs. If protobuf
/// refuses, the error says what is wrong with `original`, and where.
Status parse_generic(const Reader& wire, const Reader& original, Message& message, int depth);

/// Map entries come sorted by key, so that equal messages give equal bytes.
Result<std::string> serialize_generic(const Message& message);

/// Likewise, though required fields may be missing.
Result<std::string> serialize_partial(const Message& message);

}  // namespace tensorwire::detail::message
