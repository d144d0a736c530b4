#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tensorwire/save_weights.h"
#include "tensorwire/tensorwire.h"

// Whole models. A path may name a SavedModel, a TensorFlow checkpoint (its prefix, its .index or
// its folder), safetensors or PyTorch weights (a file, or the index or folder of shards), .npz, a
// graph, an ONNX model, a single tensor, or such a message in text or JSON. The content decides
// which, and errors name the file, the tensor and the cause.
namespace tensorwire {

namespace detail::formats {
class Document;
}
namespace detail::model {
struct WeightsAccess;
}

struct WeightsOptions {
  /// A floating `convert_to` converts only floating tensors, and an integer one only integer
  /// tensors, besides any that is read into a destination of that very dtype. The limits apply to
  /// the sum of what one call reads. ONNX external data is looked for beside the model, unless a
  /// folder is named.
  DecodeOptions decode{};

  /// How many threads share the reading. With 1 none is started, and 0 means the cores that this
  /// process may use.
  unsigned threads = 1;

  /// Whether maps and partial reads check the checksums that the format stores, which takes one
  /// pass over the whole tensor. A copy of a whole tensor is always checked.
  bool verify = true;

  /// Glob patterns over keys, names and paths. A tensor is kept if it matches any of `include`, or
  /// if that is empty, and matches none of `exclude`. The others are never read, so they may be
  /// bad. A pattern in `include` that matches nothing is an error.
  std::vector<std::string> include{};
  std::vector<std::string> exclude{};

  /// The full name of a protobuf file's message type, for when it cannot be worked out.
  std::string type{};
  /// Your own schemas, as `protoc --include_imports --descriptor_set_out` writes them.
  std::filesystem::path descriptor_set{};

  /// Where the memory of every tensor that is read comes from. It must outlive those tensors.
  std::pmr::memory_resource* allocator = nullptr;
};

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  std::int64_t begin;
  std::int64_t end;
};

/// A borrowed list of row numbers. Unlike a plain span, it tells an empty list, which selects no
/// rows, from none being given, which selects them all.
class Rows : public std::span<const std::int64_t> {
 public:
  Rows() = default;
  Rows(const std::int64_t* numbers, std::size_t count) : span(numbers, count), is_given_(true) {}
  template <class R>
    requires(!std::same_as<std::remove_cvref_t<R>, Rows>) && std::convertible_to<R, span>
  Rows(R&& numbers) : span(std::forward<R>(numbers)), is_given_(true) {}

  bool is_given() const noexcept { return is_given_; }

 private:
  bool is_given_ = false;
};

struct ReadOptions {
  /// Converts for this call alone, whatever kind of number the tensor holds. It also names the
  /// dtype of a `.npy` of untyped items, as NumPy saves bfloat16.
  std::optional<DType> convert_to{};
  /// A range for each of the leading axes. The other axes are read whole.
  std::vector<Range> slice{};
  /// In place of a slice: these entries of the first axis, in this order, as in an embedding
  /// lookup.
  Rows rows{};
  /// By default, that of the WeightsOptions.
  std::optional<OutOfRange> out_of_range{};
};

/// What a tensor is to its file.
enum class WeightRole : std::uint8_t {
  weight,       ///< One of the tensors that load_weights gives.
  copy,         ///< A weight that the file stores once more under another path, as Keras 3 does.
  constant,     ///< A setting of a graph's operations, such as an axis or a shape.
  bookkeeping,  ///< The framework's own: a checkpoint's object graph, or the saver's constants.
  component,    ///< The values or indices of a sparse tensor, which has an entry of its own.
};

struct WeightEntry {
  /// Unique in the file: a field path, a checkpoint's key, or the entry's name.
  std::string path;
  /// What people call it: for a checkpoint, the variable's name, else the key. It may be empty.
  std::string name;
  TensorInfo info;
  /// Why the tensor cannot be read, if that is known without reading it.
  std::optional<Error> fault{};
  /// False if the fault hides the dtype and the shape, so that `info` says nothing.
  bool is_described = true;
  /// False for a bad tensor, and for variant, resource and map tensors.
  bool has_values = true;
  WeightRole role = WeightRole::weight;
  /// Whose TensorProto it is; TensorFlow's if it is none.
  Dialect dialect = Dialect::tensorflow;
};

/// A weight, what load_weights calls it, and its place among the entries.
struct KeyedWeight {
  std::string key;
  std::size_t index;
};

/// Something that a model computes with besides its weights: an asset, a variant, the content of an
/// `Any`, or a constant. Two models are the same only if these are too.
struct Attachment {
  std::string name;
  /// True for a part of the graph, which a file of weights alone cannot have.
  bool is_of_graph = false;
  /// Gives a tensor to compare: the constant, or else bytes as uint8.
  std::function<Result<SharedTensor>()> read;
};

/// A model that is neither in a file nor in memory, such as one in an object store.
struct WeightsSource {
  std::size_t size = 0;
  /// Fills all of `out` with the bytes from `offset` on. Several threads may call it at once, if
  /// `threads` is not 1 or threads share the Weights.
  std::function<Result<void>(std::size_t offset, std::span<std::byte> out)> read;
  /// What errors call it.
  std::string name = "the source";
};

/// An open model, of which only the index has been read. Threads may share one, and a copy is
/// cheap.
///
/// A lookup takes a key, a path or a name. A name that different tensors have is an error that
/// lists them. An `index` is a place among the entries.
class TENSORWIRE_API Weights {
 public:
  using Metadata = std::map<std::string, std::string>;
  class Temporary;

  /// Every tensor, in the file's order. A temporary gives a copy, which cannot dangle.
  const std::vector<WeightEntry>& entries() const&;
  std::vector<WeightEntry> entries() const&& { return entries(); }

  /// The number of entries, and one of them. Unlike entries(), these keep nothing.
  std::size_t size() const noexcept;
  WeightEntry entry(std::size_t index) const;

  /// What SaveOptions::metadata stores, and the like in safetensors and ONNX files of others.
  const Metadata& metadata() const& noexcept;
  Metadata metadata() const&& { return metadata(); }

  /// An aligned copy of a tensor, or of part of it. A range or a row outside the shape is an error.
  Result<Tensor> read(std::string_view name, const ReadOptions& options = {}) const;

  /// As read, into any destination that tensorwire/types/destination.h lists; gives the shape read.
  template <detail::IsDestination D>
  Result<Shape> read_into(std::string_view name, D&& out, const ReadOptions& options = {}) const {
    return read_to(find(name), detail::destination_of(out), options);
  }

  /// One tensor on the terms of map_weights.
  Result<SharedTensor> map(std::string_view name) const;

  /// The entry that a lookup of `name` leads to.
  Result<std::size_t> find(std::string_view name) const;

  /// Every entry that has this name, of the role that a lookup prefers.
  std::vector<std::size_t> find_all(std::string_view name) const;

  /// As read_into, for an entry.
  template <detail::IsDestination D>
  Result<Shape> read_entry(std::size_t index, D&& out, const ReadOptions& options = {}) const {
    return read_to(index, detail::destination_of(out), options);
  }

  /// The dtype that the options' `convert_to` gives an entry.
  DType converted_dtype(std::size_t index) const;

  /// The model's weights in the file's order, bad ones included. It is an error if the file is
  /// only part of a model, or holds no number of the kind that `convert_to` names.
  Result<std::vector<KeyedWeight>> keys() const;

  /// Applies the limits to all the entries together. Each read applies them to its own tensor only,
  /// so call this before reading many from a file that you do not trust.
  Result<void> check_limits() const;

  /// The format, such as "safetensors", or a protobuf message's type.
  std::string kind() const;

  /// What a person should know about the file, such as that its variables are elsewhere.
  std::vector<std::string> notes() const;

  /// Whether the file is a protobuf message, and then that message in text format.
  bool is_message() const noexcept;
  Result<std::string> text() const;

  /// Whether the entries and the metadata are all that the file holds, as in safetensors.
  bool is_tensors_alone() const noexcept;

  /// Valid for as long as they are kept. `include` and `exclude` apply to their names too.
  Result<std::vector<Attachment>> attachments() const;

  /// The files that the model needs, with the one that was opened first.
  std::vector<std::filesystem::path> files() const;

  /// The permissions for a file that is made from this model, and must be no more readable.
  std::filesystem::perms permissions() const;

  /// Refuses to let one tensor be written to `path` if that would replace a file which this model
  /// needs, by whatever name or link it is reached.
  Result<void> check_output(const std::filesystem::path& path) const;

 private:
  friend struct detail::model::WeightsAccess;

  explicit Weights(std::shared_ptr<const detail::formats::Document> document) noexcept
      : document_(std::move(document)) {}

  Result<Shape> read_to(const Result<std::size_t>& index, const detail::Destination& out,
                        const ReadOptions& options) const;

  std::shared_ptr<const detail::formats::Document> document_;
};

/// What `->` gives on a temporary Result<Weights>. Its members give copies, which cannot dangle.
class Weights::Temporary : public Weights {
 public:
  explicit Temporary(const Weights& weights) noexcept : Weights(weights) {}
  const Temporary* operator->() const noexcept { return this; }
  std::vector<WeightEntry> entries() const { return Weights::entries(); }
  Metadata metadata() const { return Weights::metadata(); }
};

/// A bad tensor is an error only for a call that needs it.
TENSORWIRE_API Result<Weights> open_weights(const std::filesystem::path& path,
                                            const WeightsOptions& options = {});

/// Opens a model of one file that is in memory. `owner` keeps the bytes alive, and maps point into
/// them. It may be null for bytes that are never freed.
TENSORWIRE_API Result<Weights> open_weights(Bytes bytes, std::shared_ptr<const void> owner,
                                            const WeightsOptions& options = {});

/// Opens a model of one file through your own function. Only what is needed is asked for.
TENSORWIRE_API Result<Weights> open_weights(WeightsSource source,
                                            const WeightsOptions& options = {});

/// Aligned copies of a model's weights, with its metadata. Checksums are verified. Nothing is
/// mapped, so a file that changes cannot cause a crash.
///
/// A weight's key is its name, or its path if it has no name of its own. Keys never depend on the
/// values. Tensors under 2 MiB share one block of memory, which lives as long as any of them does.
TENSORWIRE_API Result<NamedTensors> load_weights(const std::filesystem::path& path,
                                                 const WeightsOptions& options = {});
TENSORWIRE_API Result<NamedTensors> load_weights(const Weights& model);

/// As load_weights, but tensors that lie in the file as they would in memory are mapped, on the
/// terms of map_file. Their checksums are verified unless `verify` is off.
TENSORWIRE_API Result<NamedTensors> map_weights(const std::filesystem::path& path,
                                                const WeightsOptions& options = {});
TENSORWIRE_API Result<NamedTensors> map_weights(const Weights& model);

}  // namespace tensorwire
