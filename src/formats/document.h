#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/name_index.h"
#include "formats/many_tensors.h"
#include "formats/model_files.h"
#include "formats/tensors/file_tensor.h"
#include "formats/text_list.h"
#include "tensorwire/weights.h"

namespace tensorwire::detail::formats {

struct Format;
struct OpenMessage;

/// How errors in a tensor's values name their place.
enum class Places : std::uint8_t { by_name, by_path_and_offset, by_path };

/// All that a document keeps of a tensor but its names.
struct Item {
  TensorInfo info{};
  /// Null for a bad tensor, and for variant, resource and map tensors.
  TensorPointer tensor{};
  std::shared_ptr<const Error> fault{};
  bool is_described = true;
  /// The file does not say what the bytes are. `tensor` reads them as unsigned integers, and
  /// `fault` stands until a caller names their dtype.
  bool is_untyped = false;
  WeightRole role = WeightRole::weight;
  Dialect dialect = Dialect::tensorflow;
  Places places = Places::by_name;
  /// One more than the index of the entry that holds this weight once more; 0 if there is none.
  std::uint32_t copy = 0;

  /// A tensor that is stored raw, outside any message.
  static Item raw(DType dtype, const Shape& shape, std::size_t stored_size,
                  Result<TensorPointer> tensor);
  /// A tensor of which nothing but its fault is known.
  static Item bad(Error fault);

  /// Takes the tensor, or the reason why there is none.
  void set(Result<TensorPointer> found);
};

/// The attachments of a document, while they are being found.
struct Attachments {
  /// `size` is the bytes of the file that reading it takes.
  Status add(Attachment attachment, std::size_t size) {
    TW_TRY(allowance.take_stored({DType::uint8, Shape{size}}, size));
    list.push_back(std::move(attachment));
    return {};
  }

  Allowance allowance;
  std::vector<Attachment> list{};
};

/// A tensor that has been read, as an attachment gives it.
inline Result<SharedTensor> shared(Result<Tensor> tensor) {
  TW_TRY(tensor);
  return SharedTensor(std::move(*tensor));
}

inline Result<SharedTensor> shared_strings(const std::vector<std::string>& texts) {
  return shared(Tensor::from_strings(texts, {texts.size()}));
}

/// Whether a pattern of `include` or `exclude` matches any of these names.
bool matches_any(const std::string& pattern, std::initializer_list<std::string> names);

/// A file of any format, with its tensors found but not yet read. A format's `list` function fills
/// it. After that, threads may share it.
///
/// Each entry has a *path*, which is unique, and may have a *name*, which is what people call it.
/// An *alias* is a second name, for when the first is not the entry's alone. A weight's *key* is
/// the first of its name, alias and path that leads to it and to no other.
class Document {
 public:
  /// `label` is what errors call the file.
  Document(std::string label, const WeightsOptions& options);

  const Format* format = nullptr;
  std::string kind;  // the message's type, or such as "NumPy array"
  Metadata metadata;
  ModelFiles files;
  std::vector<std::string> notes;      // for people
  std::optional<Error> weights_fault;  // why the file is only part of a model
  /// Whether the tensors and the metadata are all that the file holds.
  bool is_tensors_alone = false;
  std::function<Result<std::string>()> text;   // the whole message in text format, if it is one
  std::shared_ptr<const OpenMessage> message;  // null unless the file is one
  /// Each adds attachments that are no entries.
  std::vector<std::function<Status(Attachments&)>> attachment_finders;

  // For formats, while they list.

  Status add(std::string_view path, std::string_view name, Item item);
  void set_alias(std::size_t index, std::string alias) { aliases_[index] = std::move(alias); }
  /// `size` is the bytes of the file that reading the attachment takes.
  void attach(Attachment attachment, std::size_t size = 0) {
    attachment_finders.emplace_back(
        [=](Attachments& found) { return found.add(attachment, size); });
  }
  void truncate(std::size_t count);
  Item& operator[](std::size_t index) { return items_[index]; }

  /// Drops the entries that the options' `include` and `exclude` leave out. Keys stay as they were.
  void apply_patterns();
  /// The error for a pattern of `include` that matches no entry, if there is one.
  std::optional<Error> unmatched_pattern() const;
  /// Whether the patterns keep something that has these names.
  bool patterns_keep(std::initializer_list<std::string> names) const;

  // For everybody.

  const WeightsOptions& options() const { return options_; }
  std::size_t size() const { return items_.size(); }
  const Item& operator[](std::size_t index) const { return items_[index]; }
  std::string path(std::size_t index) const { return paths_[index]; }
  std::string name(std::size_t index) const { return names_[index]; }
  std::string alias(std::size_t index) const;
  std::string key(std::size_t index) const;

  WeightEntry entry(std::size_t index) const;
  /// Spelled out on the first call.
  const std::vector<WeightEntry>& entries() const;

  std::optional<std::size_t> find_path(std::string_view path) const;
  /// The entries that have this name or alias, and are of the kind that comes first. That is by
  /// role, and then: the name of an entry with no alias, an alias, the name of an entry with an
  /// alias.
  std::vector<std::size_t> namesakes(std::string_view name) const;

  /// The dtype that the options' `convert_to` gives this tensor.
  DType converted_dtype(std::size_t index) const;

  /// The limits, for one call that reads from this document.
  Allowance allowance() const { return Allowance(options_.decode.limits, files.total_size()); }

  /// The tensor, or why it cannot be read. The error does not name it.
  Result<TensorPointer> tensor(std::size_t index, std::optional<DType> named_dtype = {}) const;

  /// These put the file's name, and the tensor's, before an error's message.
  Error about_file(Error error) const { return in_context(label_, std::move(error)); }
  Error about(std::size_t index, Error error) const;
  /// Adds the message's type and, unless it was read from text, the offset.
  Error placed(Error error, Places places) const;

 private:
  enum class KeyKind : std::uint8_t { name, alias, path };

  void build_indices() const;
  KeyKind key_kind(std::size_t index) const;

  std::string label_;
  WeightsOptions options_;
  std::deque<Item> items_;
  TextList paths_;
  TextList names_;
  std::map<std::size_t, std::string> aliases_;

  // Made on first use, since a caller who only lists needs none of it.
  struct Lookups {
    std::once_flag indexed, keyed, spelled_out;
    NameIndex paths, names, aliases;
    std::vector<KeyKind> keys;
    std::vector<WeightEntry> entries;
  };
  std::unique_ptr<Lookups> lookups_ = std::make_unique<Lookups>();
};

using DocumentPointer = std::shared_ptr<const Document>;

/// A file as one document, or a TFRecord file as one for each record.
class DocumentStream {
 public:
  virtual ~DocumentStream() = default;

  virtual bool has_records() const = 0;
  virtual std::size_t records_read() const { return 0; }

  /// Null at the end.
  virtual Result<DocumentPointer> next() = 0;
  /// All that is left, as one document.
  virtual Result<DocumentPointer> rest() = 0;
};

}  // namespace tensorwire::detail::formats
