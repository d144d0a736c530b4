#include <fcntl.h>

#include <algorithm>
#include <map>

#include "formats/checkpoint/data.h"
#include "model/sources/sources.h"
#include "model/tasks.h"

namespace tensorwire::detail::model {
namespace {

// Where a slice of `whole` goes, if all of it goes to `to`.
Placement placement_of_slice(const checkpoint::Slice& slice, const Shape& whole,
                             const Placement& to, std::size_t element_size) {
  const Shape strides = to.strides_of(whole);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < whole.rank(); ++axis)
    offset += slice.starts[axis] * strides[axis];
  return {to.data + offset * static_cast<std::int64_t>(element_size), slice.lengths, strides};
}

// A variable that was saved in pieces. Each goes straight to its place.
class SlicedValues final : public Values {
 public:
  struct Piece {
    checkpoint::Slice slice;
    ValuesPointer values;
  };

  SlicedValues(Shape shape, std::vector<Piece> pieces)
      : shape_(std::move(shape)), pieces_(std::move(pieces)) {}

  Status charge(DType dtype, Allowance& allowance) const override {
    if (dtype != DType::string) {
      return allowance.take_decoded({dtype, shape_}, decoded_size(dtype, shape_.element_count()));
    }
    for (const Piece& piece : pieces_) TW_TRY(piece.values->charge(dtype, allowance));
    return {};
  }

  Status read(DType dtype, const Destination& destination, unsigned threads) const override {
    if (dtype == DType::string) return read_strings(destination);
    return write_numbers(destination, dtype, shape_, [&](const Placement& to) -> Status {
      for (const auto& [slice, values] : pieces_) {
        const Placement part = placement_of_slice(slice, shape_, to, element_size(dtype));
        TW_TRY(static_cast<const ArrayValues&>(*values).read_to(dtype, part, threads));
      }
      return {};
    });
  }

 private:
  // Views of the pieces' strings are put in their places, as any other elements would be.
  Status read_strings(const Destination& destination) const {
    std::vector<Tensor> parts(pieces_.size());
    std::vector<std::string_view> whole(shape_.element_count());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      TW_TRY(pieces_[i].values->read(DType::string, destination_of(parts[i]), 1));
      const Strings strings = *parts[i].strings();
      const std::vector<std::string_view> views(strings.begin(), strings.end());
      const Placement part = placement_of_slice(
          pieces_[i].slice, shape_, reinterpret_cast<std::byte*>(whole.data()), sizeof views[0]);
      if (part.is_contiguous()) {
        std::ranges::copy(std::as_bytes(std::span(views)), part.data);
      } else {
        scatter(reinterpret_cast<const std::byte*>(views.data()), sizeof views[0], 0, views.size(),
                part);
      }
    }
    auto joined = Tensor::from_strings(whole, shape_);
    TW_TRY(joined);
    *static_cast<Tensor*>(destination.object) = std::move(*joined);
    return {};
  }

  Shape shape_;
  std::vector<Piece> pieces_;
};

class CheckpointReader {
 public:
  CheckpointReader(const checkpoint::Index& index, std::string prefix)
      : index_(index), prefix_(std::move(prefix)) {}

  /// `stored_size` is given the bytes that it takes in the shards.
  Result<ValuesPointer> values_of(const std::string& key, const checkpoint::Entry& entry,
                                  DType dtype, std::size_t& stored_size) {
    stored_size = entry.size;
    if (traits(dtype).family == Family::opaque) return ValuesPointer();
    if (entry.slices.empty()) return whole_values(entry, dtype);

    std::vector<checkpoint::Slice> slices;
    std::vector<SlicedValues::Piece> pieces;
    TW_TRY(for_each_slice(entry, [&](const checkpoint::Slice& slice) -> Status {
      const auto sizes = sizes_of(slice, entry.shape);
      TW_TRY(sizes);
      // A piece that is listed twice fails the cover, but must not be collected without end first.
      const auto piece = index_.pieces.find(piece_key(key, slice));
      if (piece == index_.pieces.end() || pieces.size() == index_.pieces.size() ||
          piece->second.shape != *sizes || piece->second.dtype_number != entry.dtype_number) {
        return fail(ErrorCode::invalid_tensor, 0, "expected one piece for the slice of ", *sizes,
                    " at ", slice.starts, ", found none or another");
      }
      auto values = whole_values(piece->second, dtype);
      TW_TRY(values);
      stored_size = saturating_add(stored_size, piece->second.size);
      if (sizes->element_count() == 0) return {};
      slices.push_back({slice.starts, *sizes});
      pieces.push_back({slices.back(), std::move(*values)});
      return {};
    }));
    if (!cover_exactly(slices, entry.shape)) {
      return fail(ErrorCode::invalid_tensor, 0, "expected slices that cover shape ", entry.shape,
                  " once, found a gap or an overlap");
    }
    // One slice that is the whole can be mapped.
    if (pieces.size() == 1) return std::move(pieces.front().values);
    return {std::make_unique<SlicedValues>(entry.shape, std::move(pieces))};
  }

  Result<std::map<std::string, std::string, std::less<>>> names() {
    using Row = std::pair<std::string, checkpoint::Entry>;
    const auto row = std::ranges::find(index_.tensors, checkpoint::object_graph_key, &Row::first);
    if (row == index_.tensors.end()) return checkpoint::variable_names({});
    const auto dtype = entry_dtype(row->second);
    TW_TRY(dtype);
    if (*dtype != DType::string) return checkpoint::variable_names({});
    std::size_t size = 0;
    const auto values = values_of(row->first, row->second, *dtype, size);
    TW_TRY(values);
    Tensor graph;
    if (row->second.shape.rank() == 0) TW_TRY((*values)->read(*dtype, destination_of(graph), 1));
    return checkpoint::variable_names(graph.bytes());
  }

 private:
  Result<ValuesPointer> whole_values(const checkpoint::Entry& entry, DType dtype) {
    const Result<Content>& shard = shard_numbered(entry.shard);
    if (!shard) return shard.error();
    auto array = find_array(entry, dtype, **shard, index_.big_endian);
    TW_TRY(array);
    if (dtype == DType::string) {
      const auto make = [entry, file = *shard, big_endian = index_.big_endian](DType) {
        return read_strings(entry, *file, big_endian);
      };
      return {std::make_unique<MadeValues>(MadeValues::Size{entry.shape, entry.size}, make)};
    }
    const ExpectedChecksum checksum{Checksum::crc32c(), entry.masked_crc, true, entry.offset,
                                    entry.offset + entry.size};
    return {std::make_unique<ArrayValues>(std::move(*array), *shard, checksum)};
  }

  const Result<Content>& shard_numbered(std::uint64_t number) {
    const auto known = shards_.find(number);
    return known != shards_.end() ? known->second
                                  : shards_.emplace(number, open_shard(number)).first->second;
  }

  // The index gives only a number, so the name cannot lead elsewhere, and a link is the user's own.
  Result<Content> open_shard(std::uint64_t number) const {
    if (number >= index_.shard_count) {
      return fail(ErrorCode::invalid_tensor, 0, "expected one of the ", index_.shard_count,
                  " shards, found number ", number);
    }
    const std::filesystem::path path = prefix_ + index_.shard_suffix(number);
    File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (file.descriptor() < 0)
      return in_context(path.filename().native(), system_error("open the file"));
    const std::size_t size = file.regular_size().value_or(0);
    return {std::make_shared<const FileSource>(std::move(file), size)};
  }

  const checkpoint::Index& index_;
  std::string prefix_;
  std::map<std::uint64_t, Result<Content>> shards_;
};

}  // namespace

Status add_checkpoint(Document& document, const ByteSource& index,
                      const std::filesystem::path& path, Part object_graph_part) {
  const auto bundle = checkpoint::read_index(index, document.options().limits);
  TW_TRY(bundle);
  if (path.extension() != ".index") {
    return fail(
        ErrorCode::unsupported, 0,
        "it is the index of a TensorFlow checkpoint, whose data files are found by its name; "
        "give a path that ends in .index");
  }
  if (document.kind.empty()) document.kind = "TensorFlow checkpoint";
  CheckpointReader reader(*bundle, std::filesystem::path(path).replace_extension());
  // Without the names, each tensor can still be had by its key.
  const auto names = reader.names();
  if (!names) document.weights_fault = about_tensor(checkpoint::object_graph_key, names.error());

  for (const auto& [key, stored] : bundle->tensors) {
    WeightEntry entry{key, key, {}};
    if (names && names->contains(key)) entry.name = names->at(key);
    const auto dtype = entry_dtype(stored);
    std::size_t size = 0;
    auto values = dtype ? reader.values_of(key, stored, *dtype, size) : dtype.error();
    if (dtype) entry.info = raw_info(*dtype, stored.shape, size, document.options());
    const Part part = key == checkpoint::object_graph_key ? object_graph_part : Part::weight;
    TW_TRY(document.add(std::move(entry), std::move(values), {.part = part}));
  }
  return {};
}

}  // namespace tensorwire::detail::model
