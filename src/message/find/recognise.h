#pragma once

#include "codec/tensor_proto/dialect.h"
#include "message/descriptors.h"

namespace tensorwire::detail::message {

/// The dialect whose tensor has this type's fields, or null. The type's name plays no part.
const DialectRules* recognise_tensor(const Descriptor& type);

}  // namespace tensorwire::detail::message
