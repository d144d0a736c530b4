#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tensorwire/tensorwire.h"

// Whole models. A path may name a SavedModel, a TensorFlow checkpoint (its prefix, its .index or
// its folder), safetensors (a file, or the index or folder of shards), .npz, a graph, an ONNX
// model, a single tensor, or such a message in text or JSON. The content decides which, and errors
// name the file, the tensor and the cause.
namespace tensorwire {
namespace detail::model {
class Document;
}

struct WeightsOptions {
  /// `convert_to` touches tensors of its own kind of number only, floating or integer, and any that
  /// is read into a destination of that very dtype. The limits apply to the sum of what one call
  /// reads. ONNX external data is looked for beside the model, unless a folder is named.
  DecodeOptions decode{};
  /// How many share the reading; 0 for every core. With 1, no thread is started.
  unsigned threads = 1;
};

struct WeightEntry {
  /// Unique in the file: a field path, a checkpoint's key, or the entry's name.
  std::string path;
  /// What people call it: for a checkpoint, the variable's name, else the key. It may be empty.
  std::string name;
  /// A tensor that is bad, or of a dtype that we do not know, is listed as a variant. Reading it
  /// gives the cause.
  TensorInfo info;
};

/// An open model, of which only the index has been read. Threads may share one, and a copy is
/// cheap.
///
/// A lookup takes a path or a name. A name that different tensors have is an error that lists them.
class TENSORWIRE_API Weights {
 public:
  using Metadata = std::map<std::string, std::string>;

  /// Every tensor, in the file's order. A temporary gives a copy, which cannot dangle.
  const std::vector<WeightEntry>& entries() const&;
  std::vector<WeightEntry> entries() const&& { return entries(); }

  /// What SaveOptions::metadata stores, and the like in safetensors and ONNX files of others.
  const Metadata& metadata() const& noexcept;
  Metadata metadata() const&& { return metadata(); }

  /// An aligned copy. Its checksum, if the format has one, is verified.
  Result<Tensor> read(std::string_view name) const;

  /// As read, into any destination that tensorwire/destination.h lists; gives the tensor's shape.
  template <detail::IsDestination D>
  Result<Shape> read_into(std::string_view name, D&& out) const {
    return read_to(name, detail::destination_of(out));
  }

  /// One tensor on the terms of map_weights.
  Result<SharedTensor> map(std::string_view name) const;

 private:
  friend Result<Weights> open_weights(const std::filesystem::path&, const WeightsOptions&);

  explicit Weights(std::shared_ptr<const detail::model::Document> document) noexcept
      : document_(std::move(document)) {}

  Result<Shape> read_to(std::string_view name, const detail::Destination& out) const;

  std::shared_ptr<const detail::model::Document> document_;
};

/// A bad tensor is an error only for a call that needs it.
TENSORWIRE_API Result<Weights> open_weights(const std::filesystem::path& path,
                                            const WeightsOptions& options = {});

/// Aligned copies of a SavedModel's variables, or of every tensor with plain data in any other
/// file. Checksums are verified. Nothing is mapped, so a file that changes cannot cause a crash.
///
/// Tensors under 2 MiB share one block of memory, which lives as long as any of them does.
///
/// They are keyed by name, and equal tensors of one name appear once. Different ones, and those
/// with no name, are keyed by path.
TENSORWIRE_API Result<NamedTensors> load_weights(const std::filesystem::path& path,
                                                 const WeightsOptions& options = {});

/// As load_weights, but tensors that lie in the file as they would in memory are mapped, on the
/// terms of map_file. Their values are not read, so their checksums are NOT verified.
TENSORWIRE_API Result<NamedTensors> map_weights(const std::filesystem::path& path,
                                                const WeightsOptions& options = {});

struct SaveOptions {
  /// Touches tensors of its own kind of number only, floating or integer.
  std::optional<DType> convert_to{};
  std::map<std::string, std::string> metadata{};
};

/// Writes `.safetensors`, `.npz`, or `.pb` (a GraphDef of Const nodes), as the extension says, laid
/// out so that map_weights needs no copy. A failure or a crash leaves the old file whole. A dtype
/// or a name that the format cannot hold is an error that names the tensor.
TENSORWIRE_API Result<void> save_weights(const std::filesystem::path& path,
                                         const NamedTensors& tensors,
                                         const SaveOptions& options = {});

}  // namespace tensorwire
