#pragma once

#include "formats/protobuf/listing.h"

namespace tensorwire::detail::formats {

/// Adds the weights of an ONNX message that are no TensorProto: the dense forms of its sparse
/// tensors, and the values in the attributes of Constant and `ai.onnx.ml` nodes. It also reads the
/// metadata. It does nothing for any other message.
Status list_onnx_extras(Document& document, const std::shared_ptr<OpenMessage>& message);

}  // namespace tensorwire::detail::formats
