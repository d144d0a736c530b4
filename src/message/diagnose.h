#pragma once

#include "codec/wire/reader.h"
#include "message/descriptors.h"

namespace tensorwire::detail::message {

/// Protobuf says only that it refuses a message. This reads every field to find the cause, and
/// gives its offset and path. It succeeds if it finds none.
Status diagnose(const Reader& message, const Descriptor& type, int depth_left);

}  // namespace tensorwire::detail::message
