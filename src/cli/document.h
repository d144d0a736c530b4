#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "commands.h"
#include "detection.h"
#include "input_file.h"
#include "schemas.h"
#include "tensorwire/tensor_ref.h"

namespace tensorwire::cli {

struct Entry {
  std::string path;
  std::string name;
  TensorInfo info;

  /// False for variant, resource and map tensors.
  bool has_values() const { return info.dtype == DType::string || element_size(info.dtype) != 0; }
};

/// An input of any format, with its tensors found but not yet read. It refuses bad input by
/// throwing.
class Document {
 public:
  explicit Document(const ReadArguments& arguments);

  const std::filesystem::path& file() const { return path_; }
  const std::vector<Entry>& entries() const { return entries_; }

  /// The message type's name, or "NumPy array".
  std::string kind() const;
  Dialect dialect() const;

  /// The entry with this path, else the only one with this name.
  const Entry& find(const std::string& path_or_name) const;

  /// Applies the limits to all the tensors together.
  void check_total_size() const;

  Tensor decode(const Entry& entry, std::optional<DType> convert_to = {}) const;

  /// The whole message in protobuf's text format.
  std::string message_text() const;

  /// Warns that the model's weights are elsewhere, if they are.
  void mention_checkpoint() const;

 private:
  void find_in_message(bool type_is_stated);
  std::string_view wire() const;
  std::unique_ptr<google::protobuf::Message> parsed_by_protobuf() const;

  template <class T>
  T checked(Result<T> result) const;
  [[noreturn]] void refuse(Error error) const;

  std::filesystem::path path_;
  Schemas schemas_;
  InputFile input_;
  DecodeOptions options_;
  std::optional<Identity> message_;  // none for .npy
  std::vector<TensorRef> tensors_;   // of the message, in the order of entries_
  std::vector<Entry> entries_;
};

}  // namespace tensorwire::cli
