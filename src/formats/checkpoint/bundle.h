#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/byte_source.h"
#include "tensorwire/types/options.h"

// The index of a TensorFlow checkpoint, which TensorFlow calls a bundle.
namespace tensorwire::detail::formats::checkpoint {

inline constexpr std::string_view object_graph_key = "_CHECKPOINTABLE_OBJECT_GRAPH";

/// Part of a tensor. A length of -1 is all of that axis.
struct Slice {
  Shape starts;
  Shape lengths;
};

/// What the index says of one tensor, or of one slice. None of it has been checked.
struct Entry {
  std::uint32_t dtype_number = 0;
  Shape shape;
  std::uint64_t shard = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t masked_crc = 0;
  std::string slices;  // the fields that list them, as they are on the wire
};

struct Index {
  std::uint64_t shard_count = 0;
  bool big_endian = false;
  std::vector<std::pair<std::string, Entry>> tensors;  // in order of key
  std::map<std::string, Entry> pieces;                 // of sliced tensors, by piece_key

  /// What follows the checkpoint's prefix in the name of a shard's file.
  std::string shard_suffix(std::uint64_t shard) const;
};

/// Reads one row of the index, other than the header.
Status read_entry_row(Bytes row, Entry& entry);

Result<Index> read_index(const ByteSource& file, const Limits& limits);

Status for_each_slice(const Entry& entry, const std::function<Status(const Slice&)>& visit);

std::string piece_key(std::string_view tensor_key, const Slice& slice);

/// The name that people gave each variable, by its key.
Result<std::map<std::string, std::string, std::less<>>> variable_names(Bytes object_graph);

}  // namespace tensorwire::detail::formats::checkpoint
