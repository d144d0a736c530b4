#pragma once

#include <memory>
#include <string>

#include "formats/protobuf/listing.h"

// The records of a TFRecord file, listed as tensors.
namespace tensorwire::detail::formats {

/// A stream of the records in `file`, of which `head` has been read already. `files` holds that
/// file.
Result<std::unique_ptr<DocumentStream>> stream_records(File file, Bytes head, std::string label,
                                                       ModelFiles files,
                                                       const WeightsOptions& options,
                                                       std::shared_ptr<const MessageTypes> types);

/// Adds the values of a message that are in no TensorProto, such as the features of an Example.
Status list_record_values(Document& document, const std::shared_ptr<OpenMessage>& message);

}  // namespace tensorwire::detail::formats
