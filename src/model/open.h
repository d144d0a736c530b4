#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "model/detect/schemas.h"
#include "model/document.h"

namespace tensorwire::detail::model {

struct OpenOptions {
  WeightsOptions weights{};
  /// Null for the shipped ones alone.
  std::shared_ptr<const Schemas> schemas{};
  /// Of the message, or of each record; otherwise it is worked out.
  std::optional<MessageType> type{};
  /// A SavedModel's graph is then left unread if it has variables.
  bool weights_only = false;
  /// Whether even finding the tensors may map the file.
  bool may_map = false;
};

/// A file as one document, or a TFRecord file as one for each record.
class DocumentStream {
 public:
  virtual ~DocumentStream() = default;

  static Result<std::unique_ptr<DocumentStream>> open(const std::filesystem::path& path,
                                                      OpenOptions options);

  /// For a file with no name, and so no folder, such as standard input.
  static Result<std::unique_ptr<DocumentStream>> open(File file, std::string label,
                                                      OpenOptions options);

  virtual bool has_records() const = 0;
  virtual std::size_t records_read() const { return 0; }

  /// Null at the end.
  virtual Result<DocumentPointer> next() = 0;

  /// All that is left, as one document.
  virtual Result<DocumentPointer> rest() = 0;
};

/// Opens any file but one of records.
Result<DocumentPointer> open_document(const std::filesystem::path& path,
                                      const OpenOptions& options);

}  // namespace tensorwire::detail::model
