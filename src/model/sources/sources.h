#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "formats/message_image.h"
#include "model/detect/detection.h"
#include "model/open.h"

// Each function adds the tensors of one format to a document. Errors do not name the file.
namespace tensorwire::detail::model {

using Content = std::shared_ptr<const ByteSource>;

Status add_npy(Document& document, const Content& file);
Status add_npz(Document& document, const Content& file);
Status add_safetensors(Document& document, const Content& file);

/// Nothing if the text is not the index of sharded safetensors. `path` is empty for a pipe.
std::optional<Status> add_safetensors_shards(Document& document, std::string_view text,
                                             const std::filesystem::path& path);

/// `path` is that of the index.
Status add_checkpoint(Document& document, const ByteSource& index,
                      const std::filesystem::path& path,
                      Part object_graph_part = Part::object_graph);

/// Adds the checkpoint beside a saved_model.pb, and says whether it has any variable.
Result<bool> add_variables(Document& document, const std::filesystem::path& model);

/// The note for a graph whose variables are not among the entries.
std::string variables_are_in(const std::filesystem::path& prefix);

/// A message whose type is known.
struct MessageInput {
  MessageImage image;
  Identity identity;
  std::shared_ptr<const Schemas> schemas;
  bool type_is_stated = false;
  bool is_from_text = false;
  std::string path_prefix{};  // such as record[3]

  Document::Origin origin(Dialect dialect = Dialect::tensorflow) const {
    using enum Document::Places;
    return {is_from_text ? by_path : by_path_and_offset, Part::weight, dialect};
  }
};

Status add_message(Document& document, MessageInput opened);

/// The dense forms of an ONNX message's sparse tensors, and the constants in its attributes. Its
/// TensorProtos are the document's entries from `first` on. `owner` keeps the message alive.
Status add_onnx_extras(Document& document, std::size_t first, const MessageInput& input,
                       const std::shared_ptr<const void>& owner);

/// Each feature of an Example.
Status add_features(Document& document, const MessageInput& input,
                    const std::shared_ptr<const void>& owner);

/// A stream of the records in `file`, of which `head` has been read already.
Result<std::unique_ptr<DocumentStream>> stream_records(File file, Bytes head, std::string label,
                                                       OpenOptions options);

/// The path of a field of a message that may itself be a record.
std::string path_within(std::string_view prefix, std::string_view path);

}  // namespace tensorwire::detail::model
