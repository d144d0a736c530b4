#include <system_error>
#include <unordered_map>

#include "codec/elements/cast.h"
#include "formats/npy/reader.h"
#include "formats/npz/npz.h"
#include "formats/open_source.h"
#include "formats/safetensors/safetensors.h"
#include "formats/signatures.h"
#include "io/inside_folder.h"
#include "message/path.h"
#include "model/sources/sources.h"

// .npy, .npz and safetensors: files that are little more than stored arrays.
namespace tensorwire::detail::model {
namespace {

Result<ValuesPointer> npy_values(const Content& file, std::optional<std::uint32_t> zip_crc,
                                 const DecodeOptions& options, TensorInfo& info) {
  const auto header = read_npy_header(*file);
  TW_TRY(header);
  info = npy_info(*header, file->size(), conversion_of_kind(header->dtype, options.convert_to));
  TW_TRY(check_npy_size(*header, *file, options.lenient));
  std::optional<ExpectedChecksum> expected;
  if (zip_crc) expected = ExpectedChecksum{zip_checksum(), *zip_crc, false, 0, file->size()};
  if (header->dtype != DType::string) {
    return {std::make_unique<ArrayValues>(npy_array(*header, *file), file, expected)};
  }

  const auto make = [file, expected, header = *header](DType) -> Result<Tensor> {
    if (!expected) return read_npy_strings(header, *file);
    Result<Tensor> strings = Tensor();
    const std::size_t first = header.data_offset;
    TW_TRY(expected->verify(*file, first, first + header.data_size, [&](Checksum& sum) -> Status {
      strings = read_npy_strings(header, *file, &sum);
      return strings ? Status() : strings.error();
    }));
    return strings;
  };
  // Strings of length 0 take no room in the file, however many they are.
  const std::size_t implied = header->item_size == 0 ? header->shape.element_count() : 0;
  return {std::make_unique<MadeValues>(MadeValues::Size{header->shape, header->data_size, implied},
                                       make)};
}

Status add_stored(Document& document, const std::string& name, Result<StoredArray> array,
                  const Content& file) {
  if (!array) return document.add({name, name, {}}, std::move(array).error(), {});
  TensorInfo info =
      raw_info(array->coding.dtype, array->shape, array->byte_size(), document.options());
  return document.add({name, name, std::move(info)},
                      {std::make_unique<ArrayValues>(std::move(*array), file)}, {});
}

struct Shard {
  Content file;
  std::unordered_map<std::string, Result<StoredArray>> arrays;
};

Result<Shard> open_shard(Document& document, const std::filesystem::path& index,
                         const std::string& name) {
  auto file = open_inside(index.has_parent_path() ? index.parent_path() : ".",
                          document.options().linked_data_dir, name, FileSource::Maps::whole_file);
  TW_TRY(file);
  const auto ends = FileEnds::of(**file);
  TW_TRY(ends);
  auto found = read_safetensors(**file, document.options().limits.max_tensors);
  if (!found && container_of(ends->head(), {}) != Container::safetensors) {
    const auto foreign = foreign_format(ends->head());
    return fail(ErrorCode::unsupported, 0, "expected safetensors, found ",
                foreign.value_or(
                    foreign_text(ends->first)
                        .value_or("another kind of file, such as PyTorch's pickles; convert it")));
  }
  TW_TRY(found);
  document.metadata.merge(found->metadata);
  Shard shard{std::move(*file), {}};
  for (auto& entry : found->entries)
    shard.arrays.emplace(std::move(entry.name), std::move(entry.array));
  return shard;
}

}  // namespace

Status add_npy(Document& document, const Content& file) {
  document.kind = "NumPy array";
  WeightEntry entry{std::string(root_path), "", {}};
  auto values = npy_values(file, std::nullopt, document.options(), entry.info);
  TW_TRY(values);
  return document.add(std::move(entry), std::move(values), {});
}

Status add_npz(Document& document, const Content& file) {
  auto index = read_npz(file, document.options().limits.max_tensors);
  TW_TRY(index);
  document.kind = "NumPy archive";
  document.metadata = std::move(index->metadata);
  for (const NpzIndex::Member& member : index->members) {
    WeightEntry entry{member.name, member.name, {}};
    auto values = member.content
                      ? npy_values(*member.content, member.crc, document.options(), entry.info)
                      : member.content.error();
    TW_TRY(document.add(std::move(entry), std::move(values), {}));
  }
  return {};
}

Status add_safetensors(Document& document, const Content& file) {
  auto index = read_safetensors(*file, document.options().limits.max_tensors);
  TW_TRY(index);
  document.kind = "safetensors";
  document.metadata = std::move(index->metadata);
  for (auto& entry : index->entries) {
    TW_TRY(add_stored(document, entry.name, std::move(entry.array), file));
  }
  return {};
}

std::optional<Status> add_safetensors_shards(Document& document, std::string_view text,
                                             const std::filesystem::path& path) {
  const auto index = read_shard_index(text);
  if (!index) return std::nullopt;
  if (!*index) return index->error();
  if (path.empty()) {
    return fail(ErrorCode::unsupported, 0,
                "it is an index of shards, which lie beside it; give its path");
  }
  document.kind = "sharded safetensors";
  document.metadata = (*index)->metadata;

  std::map<std::string, Result<Shard>> shards;
  for (const auto& [name, spelled] : (*index)->shard_of) {
    // However it is spelled, a shard is opened once.
    const std::string file_name = std::filesystem::path(spelled).lexically_normal();
    auto known = shards.find(file_name);
    if (known == shards.end())
      known = shards.emplace(file_name, open_shard(document, path, file_name)).first;
    const Result<Shard>& shard = known->second;

    Result<StoredArray> array = fail(ErrorCode::not_found, 0, "it has no such tensor");
    if (!shard) {
      array = shard.error();
    } else if (const auto found = shard->arrays.find(name); found != shard->arrays.end()) {
      array = found->second;
    }
    if (!array) array = in_context("shard \"" + spelled + '"', array.error());
    Status added = add_stored(document, name, std::move(array), shard ? shard->file : nullptr);
    if (!added) return added;
  }
  return Status();
}

}  // namespace tensorwire::detail::model
