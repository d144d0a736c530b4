#pragma once

#include "codec/infer/datatypes.h"
#include "codec/tensor_proto/dialect.h"
#include "message/descriptors.h"

namespace tensorwire::detail::message {

/// The dialect whose tensor has this type's fields, or null. The type's name plays no part.
const DialectRules* recognise_tensor(const Descriptor& type);

/// KServe's tensors are no TensorProtos: their values may lie beside them, in the request or the
/// response. So it is those two messages that are recognised. Null if the type is neither.
const InferFields* recognise_infer_message(const Descriptor& type);

}  // namespace tensorwire::detail::message
