#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "formats/update/update.h"

// A model in several safetensors or PyTorch files, with an index in JSON, as Hugging Face writes
// it.
namespace tensorwire::detail::formats {

struct ShardIndex {
  std::map<std::string, std::string> shard_of;  // for each tensor's name, a file's
  Metadata metadata;
};

/// Nothing for text that is not meant as an index.
std::optional<Result<ShardIndex>> read_shard_index(std::string_view text);

/// Adds the tensors of every shard. `path` is the index's, and is empty for a pipe.
Status list_shards(Document& document, const ShardIndex& index, const std::filesystem::path& path);

/// Writes the shards that list_shards has listed again, each with the tensors that it had.
Status update_shards(const Update& update);

}  // namespace tensorwire::detail::formats
