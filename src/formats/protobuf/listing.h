#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/document.h"
#include "formats/message_image.h"
#include "formats/protobuf/detection.h"
#include "message/find/search.h"

namespace tensorwire::detail::formats {

/// A message whose type is known.
struct MessageInput {
  MessageImage image;
  Identity identity;
  std::shared_ptr<const MessageTypes> types;
  bool is_from_text = false;
  std::string path_prefix{};  // such as record[3]

  Places places() const { return is_from_text ? Places::by_path : Places::by_path_and_offset; }
};

/// A message that has been listed, and all that its tensors point into.
struct OpenMessage : MessageInput {
  DecodeOptions options;
  std::optional<Search> search{};

  /// The entries of its TensorProtos are `first`, `first + 1` and so on, and start at these
  /// offsets.
  std::size_t first = 0;
  std::vector<std::uint32_t> offsets{};
  /// Where the ONNX attributes that are entries start, in order.
  std::vector<std::size_t> attribute_offsets{};

  Bytes wire() const { return image.bytes(); }
};

/// Adds every tensor of a message, and says what each is to it.
Result<std::shared_ptr<const OpenMessage>> list_message(Document& document, MessageInput input);

/// Adds what a message computes with besides its tensors: its operations, the content of each
/// `Any`, and its unknown fields.
Status attach_rest_of_message(const OpenMessage& message, Attachments& attachments);

/// The path of a field of a message that may itself be a record.
std::string path_within(std::string_view prefix, std::string_view path);

}  // namespace tensorwire::detail::formats
