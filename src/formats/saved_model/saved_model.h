#pragma once

#include "formats/format.h"
#include "formats/protobuf/listing.h"

namespace tensorwire::detail::formats {

/// For a SavedModel, a MetaGraphDef or a GraphDef whose tensors have been listed: adds the
/// variables and assets that lie beside it, and says which of its constants are weights. It does
/// nothing for any other message.
Status list_rest_of_tensorflow_model(Document& document, const OpenMessage& message,
                                     const InputFile& file);

}  // namespace tensorwire::detail::formats
