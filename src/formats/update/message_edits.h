#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codec/wire/lookup.h"
#include "formats/protobuf/listing.h"
#include "formats/update/update.h"

namespace tensorwire::detail::formats {

/// A TensorProto of a message, and the entry that it is.
struct PlacedTensor {
  std::size_t index;
  std::vector<Reader> pieces;  // several if it is given more than once, since protobuf merges those
  const DialectRules* rules;
  bool is_in_variant;

  /// Whether it is written anew although it does not change, so that it can be mapped.
  bool is_worth_aligning(const TensorToSave& values) const {
    return values.stored && values.shape.element_count() > 1 && !is_in_variant;
  }
};

/// Every TensorProto of the update's message, in the order of the entries.
Result<std::vector<PlacedTensor>> placed_tensors(const Update& update);

/// The size of a tensor's values in a raw field, and the way to write them there.
std::size_t raw_size(const TensorToSave& tensor, const DialectRules& rules);
Status write_raw(const TensorToSave& tensor, const DialectRules& rules, OutputFile& out);

/// Changes to some fields of a message. All else is copied from the file as it is, unknown fields
/// and large values included, and only the lengths around the changes are written anew.
///
/// A field is named by its value, which must be length-delimited and lie in the message's wire.
class MessageEdits {
 public:
  explicit MessageEdits(const OpenMessage& message) : message_(&message) {}

  bool empty() const { return edits_.empty(); }

  void replace(const Reader& value, std::string content);

  /// These add whole fields to the message that holds `value`.
  void insert_before(const Reader& value, std::string_view fields);
  void insert_after(const Reader& value, std::string_view fields);

  /// Gives a TensorProto other values, aligned in the output. Its name and any unknown fields stay.
  /// In ONNX, its shape may change too.
  Status replace_tensor(const PlacedTensor& tensor, const TensorToSave& values);

  /// The same, with `fields` in place of the values.
  void describe_tensor(const PlacedTensor& tensor, const TensorToSave& values,
                       std::string_view fields);

  /// The most that the output can take.
  Result<std::size_t> largest_size();

  Status write(OutputFile& out);

 private:
  // The values at the end of a TensorProto.
  struct Payload {
    TensorToSave values;
    const DialectRules* rules;
    std::uint32_t field;
  };

  struct Edit {
    std::string before, after;
    std::optional<std::string> content;
    std::optional<Payload> payload;  // follows the content
    bool is_dropped = false;
  };

  class Layout;

  bool has_edits_inside(const Reader& value) const;
  Result<std::size_t> measure(const Reader& message);
  Status lay_out(const Reader& message, Layout& layout) const;

  const OpenMessage* message_;
  std::map<std::size_t, Edit> edits_;          // by the offset of the field's value
  std::map<std::size_t, std::size_t> widths_;  // of the lengths that are written anew, likewise
};

}  // namespace tensorwire::detail::formats
