#pragma once

#include <filesystem>

#include "tensorwire/types/options.h"
#include "tensorwire/types/shared_tensor.h"
#include "tensorwire/types/source.h"

// Files that hold one tensor: a serialized TensorProto, or NumPy's .npy. Readers tell the two apart
// by their content; save writes .npy when the path ends in ".npy", in any letter case.
namespace tensorwire {

/// Reads a file, or a pipe, into a new tensor. A raw payload goes straight to its destination.
TENSORWIRE_API Result<Tensor> load(const std::filesystem::path& path,
                                   const DecodeOptions& options = {});

/// Maps the file if view() accepts it, and otherwise loads it; is_mapped() tells which.
///
/// Replacing or deleting the file, as save does, is safe. If it is truncated or rewritten in place,
/// the mapping changes with it, and reading a page past the new end raises SIGBUS.
TENSORWIRE_API Result<SharedTensor> map_file(const std::filesystem::path& path,
                                             const DecodeOptions& options = {});

struct FileOptions {
  /// The most that a new file allows, before the umask. A file that is replaced keeps its own.
  std::filesystem::perms permissions = static_cast<std::filesystem::perms>(0666);
  /// Whether to wait for the disk. Whoever writes many files can call syncfs once instead.
  bool sync = true;
};

/// Writes a temporary file, syncs it and renames it, so a failure or a crash leaves the old file
/// whole. A raw payload is always aligned, so that map_file needs no copy. A name that
/// promises another format, such as x.safetensors or x.onnx, is refused.
TENSORWIRE_API Result<void> save(const std::filesystem::path& path, TensorView tensor,
                                 const EncodeOptions& options = {}, const FileOptions& file = {});

template <detail::Source S>
Result<void> save(const std::filesystem::path& path, const S& source,
                  const EncodeOptions& options = {}, const FileOptions& file = {}) {
  return detail::with_view(source,
                           [&](const TensorView& v) { return save(path, v, options, file); });
}

}  // namespace tensorwire
