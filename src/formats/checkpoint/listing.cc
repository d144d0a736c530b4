#include "formats/checkpoint/listing.h"

#include <set>

#include "formats/checkpoint/data.h"
#include "formats/checkpoint/format.h"
#include "formats/tensors/array_tensor.h"
#include "formats/tensors/sliced_tensor.h"

namespace tensorwire::detail::formats {
namespace {

class CheckpointReader {
 public:
  CheckpointReader(Document& document, const checkpoint::Index& index, std::string prefix)
      : document_(document), index_(index), prefix_(std::move(prefix)) {}

  Item item_of(const std::string& key, const checkpoint::Entry& entry) {
    const auto dtype = entry_dtype(entry);
    if (!dtype) return Item::bad(dtype.error());
    std::size_t stored_size = entry.size;
    Result<TensorPointer> tensor = TensorPointer();
    if (traits(*dtype).family == Family::opaque) {
      attach_bytes(key, entry);
    } else {
      tensor = entry.slices.empty() ? whole_tensor(entry, *dtype)
                                    : sliced_tensor(key, entry, *dtype, stored_size);
    }
    return Item::raw(*dtype, entry.shape, stored_size, std::move(tensor));
  }

  Result<std::map<std::string, std::string, std::less<>>> names() {
    using Row = std::pair<std::string, checkpoint::Entry>;
    const auto row = std::ranges::find(index_.tensors, checkpoint::object_graph_key, &Row::first);
    if (row == index_.tensors.end()) return checkpoint::variable_names({});
    const auto dtype = entry_dtype(row->second);
    TW_TRY(dtype);
    if (*dtype != DType::string || row->second.shape.rank() != 0)
      return checkpoint::variable_names({});
    const auto tensor = whole_tensor(row->second, *dtype);
    TW_TRY(tensor);
    const auto graph = (*tensor)->read_whole();
    TW_TRY(graph);
    return checkpoint::variable_names(graph->bytes());
  }

 private:
  Result<TensorPointer> whole_tensor(const checkpoint::Entry& entry, DType dtype) {
    const Result<Content>& shard = shard_numbered(entry.shard);
    if (!shard) return shard.error();
    auto array = find_array(entry, dtype, **shard, index_.big_endian);
    TW_TRY(array);
    if (dtype == DType::string) {
      const auto make = [entry, file = *shard, big_endian = index_.big_endian](bool /*verify*/) {
        return read_strings(entry, *file, big_endian);
      };
      return {std::make_shared<MadeTensor>(dtype, entry.shape,
                                           MadeTensor::Size{entry.size, 0, entry.size}, make)};
    }
    return {std::make_shared<ArrayTensor>(
        std::move(*array), *shard,
        std::make_shared<ExpectedChecksum>(Checksum::crc32c(), entry.masked_crc, true, entry.offset,
                                           entry.offset + entry.size))};
  }

  // `stored_size` is given the bytes that the pieces take in the shards.
  Result<TensorPointer> sliced_tensor(const std::string& key, const checkpoint::Entry& entry,
                                      DType dtype, std::size_t& stored_size) {
    std::vector<checkpoint::Slice> slices;
    std::vector<SlicedTensor::Piece> pieces;
    std::set<const checkpoint::Entry*> used;
    TW_TRY(for_each_slice(entry, [&](const checkpoint::Slice& slice) -> Status {
      const auto sizes = sizes_of(slice, entry.shape);
      TW_TRY(sizes);
      // A slice must have a piece of its own, so a long key is looked up no more often than the
      // index spells it.
      const auto piece = index_.pieces.find(piece_key(key, slice));
      if (piece == index_.pieces.end() || !used.insert(&piece->second).second ||
          piece->second.shape != *sizes || piece->second.dtype_number != entry.dtype_number) {
        return fail(ErrorCode::invalid_tensor, 0, "expected one piece for the slice of ", *sizes,
                    " at ", slice.starts, ", found none, another, or an overlap");
      }
      auto tensor = whole_tensor(piece->second, dtype);
      TW_TRY(tensor);
      stored_size = saturating_add(stored_size, piece->second.size);
      if (sizes->element_count() == 0) return {};
      slices.push_back({slice.starts, *sizes});
      pieces.push_back({slice.starts, std::move(*tensor)});
      return {};
    }));
    if (!cover_exactly(slices, entry.shape)) {
      return fail(ErrorCode::invalid_tensor, 0, "expected slices that cover shape ", entry.shape,
                  " once, found a gap or an overlap");
    }
    // One slice that is the whole can be mapped.
    if (pieces.size() == 1) return std::move(pieces.front().tensor);
    return {std::make_shared<SlicedTensor>(dtype, entry.shape, std::move(pieces))};
  }

  // A variant has no values that we can read, but its bytes can still be compared.
  void attach_bytes(const std::string& key, checkpoint::Entry entry) {
    entry.shape = Shape{std::min<std::uint64_t>(entry.size, INT64_MAX)};
    const Result<Content>& shard = shard_numbered(entry.shard);
    const auto read = [shard, entry]() -> Result<SharedTensor> {
      if (!shard) return shard.error();
      const auto array = find_array(entry, DType::uint8, **shard, false);
      TW_TRY(array);
      return shared(ArrayTensor(*array, *shard).read_whole());
    };
    document_.attach({key, false, read}, entry.size);
  }

  const Result<Content>& shard_numbered(std::uint64_t number) {
    const auto known = shards_.find(number);
    return known != shards_.end() ? known->second
                                  : shards_.emplace(number, open_shard(number)).first->second;
  }

  Result<Content> open_shard(std::uint64_t number) const {
    if (number >= index_.shard_count) {
      return fail(ErrorCode::invalid_tensor, 0, "expected one of the ", index_.shard_count,
                  " shards, found number ", number);
    }
    const std::filesystem::path path = prefix_ + index_.shard_suffix(number);
    auto shard = document_.files.open(path);
    return shard ? std::move(shard)
                 : in_context(path.filename().native(), std::move(shard).error());
  }

  Document& document_;
  const checkpoint::Index& index_;
  std::string prefix_;
  std::map<std::uint64_t, Result<Content>> shards_;
};

// Keras 3 exports each variable twice: under its own key, and in the list `_all_variables`. One in
// that list is a copy if it alone, and exactly one outside the list, have their name and type.
void mark_copies(Document& document, std::size_t first) {
  struct Twins {
    std::vector<std::size_t> listed, own;
  };
  const auto is_listed = [&](std::size_t i) {
    return document.path(i).starts_with("_all_variables/");
  };
  const auto description = [&](std::size_t i) {
    return to_string(document[i].info.shape).append(to_string(document[i].info.dtype)) + ' ' +
           document.name(i);
  };
  std::map<std::string, Twins> twins;
  for (std::size_t i = first; i < document.size(); ++i) {
    if (is_listed(i)) twins[description(i)].listed.push_back(i);
  }
  for (std::size_t i = first; !twins.empty() && i < document.size(); ++i) {
    const auto found = twins.find(description(i));
    if (found != twins.end() && !is_listed(i)) found->second.own.push_back(i);
  }
  for (const auto& [ignored, pair] : twins) {
    if (pair.listed.size() != 1 || pair.own.size() != 1) continue;
    document[pair.listed[0]].role = WeightRole::copy;
    document[pair.own[0]].copy = static_cast<std::uint32_t>(pair.listed[0] + 1);
  }
}

}  // namespace

Status list_checkpoint(Document& document, const ByteSource& index,
                       const std::filesystem::path& path) {
  const auto bundle = checkpoint::read_index(index, document.options().decode.limits);
  TW_TRY(bundle);
  if (!has_extension(path, CheckpointFormat::extensions)) {
    return fail(
        ErrorCode::unsupported, 0,
        "it is the index of a TensorFlow checkpoint, whose data files are found by its name; "
        "give a path that ends in .index");
  }
  CheckpointReader reader(document, *bundle, std::filesystem::path(path).replace_extension());
  // Without the names, each tensor can still be had by its key.
  const auto names = reader.names();
  if (!names) document.weights_fault = about_tensor(checkpoint::object_graph_key, names.error());

  const std::size_t first = document.size();
  for (const auto& [key, stored] : bundle->tensors) {
    Item item = reader.item_of(key, stored);
    if (key == checkpoint::object_graph_key) item.role = WeightRole::bookkeeping;
    TW_TRY(
        document.add(key, names && names->contains(key) ? names->at(key) : key, std::move(item)));
  }
  mark_copies(document, first);
  return {};
}

Result<bool> CheckpointFormat::list(Document& document, const InputFile& file) {
  document.kind = "TensorFlow checkpoint";
  TW_TRY(list_checkpoint(document, *file.content, file.path));
  return true;
}

}  // namespace tensorwire::detail::formats
