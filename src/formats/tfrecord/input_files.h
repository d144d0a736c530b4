#pragma once

#include <string>
#include <vector>

#include "formats/tfrecord/reader.h"

namespace tensorwire::detail::formats {

struct RecordInput {
  std::string name;       // as the user gave it, for errors
  std::string full_path;  // which holds if the working folder changes
  bool is_regular = true;
  RecordShare share{};

  Result<RecordReader> open(const RecordReadOptions& options) const;
};

/// The files in order, with each glob replaced by its matches. There is at least one.
Result<std::vector<RecordInput>> find_input_files(const RecordFiles& files);

/// Deals whole files to the shards for as long as each can have one. All shards read the files
/// that are left over, and share their records.
std::vector<RecordInput> files_of_shard(std::vector<RecordInput> files, std::size_t shard,
                                        std::size_t shard_count);

}  // namespace tensorwire::detail::formats
