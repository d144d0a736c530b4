#pragma once

#include <memory>

#include "codec/tensor_proto/decode/external_data.h"
#include "formats/message_image.h"
#include "formats/tensors/file_tensor.h"

namespace tensorwire::detail::formats {

/// Checks a described TensorProto of a file's message, and gives the tensor that reads it. Large
/// values are read from the file, and never pass through the image. `image` must keep alive all
/// that the plan borrows.
Result<TensorPointer> message_tensor(Plan& plan, const Scan& scan,
                                     const std::shared_ptr<const MessageImage>& image,
                                     const OpenDataFile& open_data_file);

}  // namespace tensorwire::detail::formats
