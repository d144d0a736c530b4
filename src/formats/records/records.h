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

inline constexpr std::string_view event_type = "tensorflow.Event";
inline constexpr std::string_view example_type = "tensorflow.Example";
inline constexpr std::string_view sequence_example_type = "tensorflow.SequenceExample";

/// Adds an Event's scalars, histograms, images and audio under their tags, and gives its step as
/// the metadata "step".
Status list_event(Document& document, const std::shared_ptr<OpenMessage>& message);

/// An entry for values that `decode` takes from the fields of a message. `characters` is the sum of
/// the lengths of strings.
Item typed_item(const OpenMessage& message, DType dtype, const Shape& shape, std::size_t characters,
                std::size_t wire_size, std::function<Result<Tensor>()> decode);

}  // namespace tensorwire::detail::formats
