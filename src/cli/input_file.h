#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/commands/commands.h"
#include "model/open.h"

namespace tensorwire::cli {

using detail::model::Document;
using detail::model::DocumentPointer;

/// One tensor of a document.
struct Chosen {
  DocumentPointer document;
  std::size_t index;
};

/// A file that a command reads: one document, or one for each record. Its notes are told as they
/// come, and its errors end the command.
class InputFile {
 public:
  enum class Wanted : bool { everything, weights };

  /// `dtype` is for the tensors of its kind.
  explicit InputFile(const ReadArguments& arguments, Wanted wanted = Wanted::everything,
                     std::optional<DType> dtype = {});

  bool has_records() const { return stream_->has_records(); }

  /// The file that was read, which a folder or a prefix stands for; empty for standard input.
  const std::filesystem::path& file() const { return file_; }

  /// What to call a tensor that is the whole file.
  std::string stem() const { return file_.empty() ? "tensor" : file_.stem().native(); }

  /// Null at the end.
  DocumentPointer next() { return with_notes_told(stream_->next().value()); }
  DocumentPointer whole() { return with_notes_told(stream_->rest().value()); }

  /// The tensor that --tensor names, or without that, the only one.
  Chosen choose(const std::optional<std::string>& tensor);

  /// Such as "onnx.ModelProto", or "12 records of tensorflow.Example", for what has been read.
  std::string description() const;

  /// Ends the command with a message that follows the file's name.
  [[noreturn]] void refuse(const std::string& message) const;
  [[noreturn]] void refuse_unknown(const std::string& tensor) const;

 private:
  DocumentPointer with_notes_told(DocumentPointer document);
  Chosen the_only_tensor();
  Chosen find_in_records(const std::string& tensor);

  std::string label_;
  std::filesystem::path file_;
  std::unique_ptr<detail::model::DocumentStream> stream_;
  std::string kind_ = "TFRecord";
};

/// The tensor with this path or name, which may be escaped as a listing prints it.
Result<std::size_t> find_tensor(const Document& document, const std::string& tensor);

/// Ends the command if all the tensors together pass the limits. Gives what is left of those.
detail::model::Allowance check_total_size(const Document& document);

}  // namespace tensorwire::cli
