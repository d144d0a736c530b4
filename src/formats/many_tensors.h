#pragma once

#include <compare>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "codec/elements/allowance.h"
#include "codec/elements/cast.h"
#include "core/status.h"
#include "core/text.h"
#include "io/replace_file.h"
#include "tensorwire/types/shared_tensor.h"

// What the formats of many tensors have in common.
namespace tensorwire::detail::formats {

using Metadata = std::map<std::string, std::string>;

/// One JSON object. Keys and values must be UTF-8.
inline Result<std::string> metadata_as_json(const Metadata& metadata) {
  std::string json = "{";
  for (const auto& [key, value] : metadata) {
    if (!is_utf8(key) || !is_utf8(value)) {
      return fail(ErrorCode::unsupported, 0, "expected UTF-8 in the metadata under \"",
                  printable(key), "\"");
    }
    if (json.size() > 1) json += ',';
    append_quoted(json, key);
    append_quoted(json += ':', value);
  }
  return json += '}';
}

/// Bytes of a model that can be copied as they are. It borrows the source.
struct StoredBytes {
  const ByteSource* source;
  std::size_t offset;
  std::size_t size;

  Status copy_to(OutputFile& out) const { return out.copy(*source, offset, size); }
  auto operator<=>(const StoredBytes&) const = default;
};

/// A tensor to be written. Its values are fetched when their turn comes, so that a model need not
/// be in memory all at once.
struct TensorToSave {
  std::string name;
  Target target;  // what it will be stored as, which the fetched tensor has a cast to
  Shape shape;
  std::function<Result<SharedTensor>()> fetch;
  /// Set if the values lie in a file of the format that is being written.
  std::optional<StoredBytes> stored{};
};

/// What save_weights asks of a format.
struct Saving {
  std::filesystem::path path;
  std::span<const TensorToSave> tensors;
  Metadata metadata;
  std::filesystem::perms permissions;
  std::size_t max_shard_bytes;
  /// Refuses a file that must be neither replaced nor removed.
  std::function<Status(const std::filesystem::path&)> check_expendable;

  /// For a format of one file.
  Status write_file(const Produce& produce) const {
    auto file = OutputFile::create(path, permissions);
    TW_TRY(file);
    TW_TRY(produce(*file));
    return file->commit();
  }
};

/// Returns `write(view)`, a Status, for the fetched tensor, and names it in any error of its own.
template <class Write>
Status with_fetched(const TensorToSave& to_save, Write write) {
  const auto tensor = to_save.fetch();
  TW_TRY(tensor);
  Status written = write(tensor->view());
  if (written || written.error().code == ErrorCode::io) return written;
  return about_tensor(to_save.name, std::move(written).error());
}

}  // namespace tensorwire::detail::formats
