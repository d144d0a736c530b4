#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "tensorwire/tensorwire.h"

// Writing whole models. tensorwire/weights.h includes this header.
namespace tensorwire {

class Weights;

/// Is told, before each step of a long job, how many steps are done and how many there are. If it
/// returns an error, the job ends with that error, and leaves the old files as they were.
using OnProgress = std::function<Result<void>(std::size_t done, std::size_t total)>;

struct SaveOptions {
  /// A floating dtype converts only floating tensors, and an integer dtype only integer ones. It is
  /// an error if there is no tensor of that kind.
  std::optional<DType> convert_to{};
  /// Is added to the metadata that the tensors were loaded with, and wins over it.
  std::map<std::string, std::string> metadata{};
  OutOfRange out_of_range = OutOfRange::error;
  /// The most that a new file allows, before the umask.
  std::filesystem::perms permissions = FileOptions().permissions;
  OnProgress on_progress{};
  /// For `.safetensors`: the most bytes of tensors in one file; 0 is no limit. A larger model is
  /// written as shards with an index, named as Hugging Face's loaders expect them.
  std::size_t max_shard_bytes = 0;
};

struct UpdateOptions {
  /// The dtype to store weights in. Safetensors and `.npz` are converted as by
  /// SaveOptions::convert_to. A frozen graph or an ONNX model casts its floating weights back when
  /// it runs, so it computes as before. A SavedModel or a checkpoint refuses this.
  std::optional<DType> store_as{};
  /// Accepts a changed tensor whose dtype does not widen exactly to the stored one.
  bool convert = false;
  OutOfRange out_of_range{};
  /// How many threads share the converting for `store_as`; 0 means the cores that may be used.
  unsigned threads = 1;
  /// Its steps are bytes.
  OnProgress on_progress{};
};

/// Whether save_weights takes this name.
TENSORWIRE_API bool is_weights_name(const std::filesystem::path& path);

/// Writes `.safetensors`, `.npz`, `.pb` (a GraphDef of Const nodes) or `.index` (a TensorFlow
/// checkpoint), as the extension says, laid out so that map_weights needs no copy. A failure or a
/// crash leaves the old model whole. A dtype or a name that the format cannot hold is an error that
/// names the tensor.
TENSORWIRE_API Result<void> save_weights(const std::filesystem::path& path,
                                         const NamedTensors& tensors,
                                         const SaveOptions& options = {});

/// Converts an open model, with one tensor in memory at a time. It refuses to replace any file that
/// the model needs, unless what it writes is that whole model again, and its output is no more
/// readable than the model.
TENSORWIRE_API Result<void> save_weights(const std::filesystem::path& path, const Weights& model,
                                         const SaveOptions& options = {});

/// Writes `model` again as `out`, with everything kept but the tensors in `changed`, which are
/// keyed as load_weights keys them. An unknown name or another shape is an error.
///
/// `out` is the same kind of model: a folder for a SavedModel or for shards, a prefix for a
/// checkpoint, and otherwise a file. It may be `model` itself. After a failure or a crash, it is
/// the whole old model or the whole new one.
TENSORWIRE_API Result<void> update_weights(const std::filesystem::path& model,
                                           const std::filesystem::path& out,
                                           const NamedTensors& changed,
                                           const UpdateOptions& options = {});

}  // namespace tensorwire
