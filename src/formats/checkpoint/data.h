#pragma once

#include <span>

#include "codec/elements/stored_array.h"
#include "formats/checkpoint/bundle.h"
#include "io/replace_file.h"

// Where a checkpoint's values lie in its shards.
namespace tensorwire::detail::formats::checkpoint {

/// The entry's dtype, if it is known and the shape is valid.
Result<DType> entry_dtype(const Entry& entry);

/// Checks an entry's range against its shard and its shape. For strings, the array is that of the
/// range's bytes.
Result<StoredArray> find_array(const Entry& entry, DType dtype, const ByteSource& shard,
                               bool big_endian);

/// Reads strings whose range find_array has checked, and verifies both their checksums.
Result<Tensor> read_strings(const Entry& entry, const ByteSource& shard, bool big_endian);

/// Writes a checked tensor as `target`, and gives the masked checksum for its entry.
Result<std::uint32_t> write_values(const TensorView& tensor, Target target, bool big_endian,
                                   OutputFile& out);

/// The sizes of a slice, if it lies inside `whole`.
Result<Shape> sizes_of(const Slice& slice, const Shape& whole);

/// Whether slices that lie inside `whole`, with their sizes spelled out, cover each element once.
bool cover_exactly(std::span<const Slice> slices, const Shape& whole);

}  // namespace tensorwire::detail::formats::checkpoint
