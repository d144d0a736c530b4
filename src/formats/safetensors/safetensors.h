#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/elements/stored_array.h"
#include "formats/many_tensors.h"

namespace tensorwire::detail::formats {

struct SafetensorsIndex {
  struct Entry {
    std::string name;
    Result<StoredArray> array;  // an error for a dtype that we lack
  };

  std::vector<Entry> entries;  // in the order of their data
  Metadata metadata;
};

/// Reads the header, and checks that its ranges tile the rest of the file.
Result<SafetensorsIndex> read_safetensors(const ByteSource& file, std::size_t max_tensors);

Status write_safetensors(std::span<const TensorToSave> tensors, const Metadata& metadata,
                         const Sink& sink);

/// The JSON file that says which shard holds each tensor.
struct ShardIndex {
  std::map<std::string, std::string> shard_of;
  Metadata metadata;
};

/// Nothing for text that is not meant as one.
std::optional<Result<ShardIndex>> read_shard_index(std::string_view text);

}  // namespace tensorwire::detail::formats
