#include <fnmatch.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "formats/safetensors/format.h"
#include "formats/shards/shards.h"
#include "formats/update/model_output.h"

namespace tensorwire::detail::formats {
namespace {

namespace fs = std::filesystem;

// The names that Hugging Face gives the files of a model which would be `single` in one file.
struct ShardNames {
  explicit ShardNames(const fs::path& single)
      : stem(single.stem()), extension(single.extension()) {}

  // A variant, such as the fp16 of model.fp16.safetensors, goes before the last extension.
  std::string index() const {
    const std::string base = stem.substr(0, stem.find('.'));
    const bool is_usual = base == "model" || base == "diffusion_pytorch_model";
    return is_usual ? base + extension + ".index" + stem.substr(base.size()) + ".json"
                    : stem + extension + ".index.json";
  }

  std::string shard(std::size_t number, std::size_t count) const {
    char numbers[64];
    std::snprintf(numbers, sizeof numbers, "-%05zu-of-%05zu", number, count);
    return stem + numbers + extension;
  }

  bool is_shard(const std::string& name) const {
    const std::string pattern =
        "-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]" + extension;
    return name.starts_with(stem) && fnmatch(pattern.c_str(), &name[stem.size()], 0) == 0;
  }

  std::string stem;
  std::string extension;
};

// The one file that loaders take in place of an index of this name.
std::string single_file_for(const std::string& index) {
  constexpr std::string_view middle = ".safetensors.index";
  const std::size_t at = index.rfind(middle);
  if (at == std::string::npos) return {};
  const std::string variant = fs::path(index).stem().native().substr(at);
  return index.substr(0, at) + variant.substr(std::min(middle.size(), variant.size())) +
         ".safetensors";
}

Result<std::string> text_of_file(const Result<Content>& content) {
  if (!content) return content.error();
  return (*content)->read_string(0, (*content)->size());
}

// The names in the folder that can bear on a file at `path`, in order. Listing it for every file
// would make it quadratic to save many, so that is done only where there is a sign of shards.
Result<std::vector<std::string>> names_beside(const fs::path& path, bool is_split) {
  const fs::path folder = path.parent_path();
  const auto may_exist = [&](const fs::path& name) {
    std::error_code ignored;
    return symlink_status(folder / name, ignored).type() != fs::file_type::not_found;
  };
  const bool may_be_shard =
      may_exist(path.filename()) && (path.stem().native().find("-of-") != std::string::npos ||
                                     may_exist(ShardNames("model.safetensors").index()));
  if (is_split || may_be_shard || may_exist(ShardNames(path).index()))
    return names_in_folder(folder);
  return std::vector<std::string>();
}

// A file that an index names is part of a larger model, which needs each tensor that it has.
Status check_spares_indexed_model(const fs::path& path, const std::vector<std::string>& beside,
                                  const std::function<bool(const std::string&)>& will_have) {
  const fs::path name = path.filename();
  if (!std::ranges::binary_search(beside, name.native())) return {};
  for (const std::string& other : beside) {
    if (fnmatch("*.index*.json", other.c_str(), 0) != 0 || other == ShardNames(name).index())
      continue;
    const auto text = text_of_file(ModelFiles().open(path.parent_path() / other));
    const auto index = text ? read_shard_index(*text) : std::nullopt;
    if (!index || !*index) continue;
    for (const auto& [tensor, shard] : (*index)->shard_of) {
      if (fs::path(shard).lexically_normal() != name || will_have(tensor)) continue;
      return fail(ErrorCode::unsupported, 0, "it is a shard of ", printable(other),
                  ", which would lose \"", printable(tensor),
                  "\"; to change some of a model's tensors, update its weights");
    }
  }
  return {};
}

struct Split {
  std::vector<std::vector<TensorToSave>> shards;
  std::size_t bytes = 0;
  std::size_t elements = 0;
};

// As in huggingface_hub, a tensor above the limit is a shard at once, and the open shard stays
// open.
Result<Split> split_into_shards(const Saving& saving) {
  const std::size_t limit = saving.max_shard_bytes != 0 ? saving.max_shard_bytes : SIZE_MAX;
  Split split;
  std::vector<TensorToSave> open;
  std::size_t open_size = 0;
  for (const TensorToSave& tensor : saving.tensors) {
    const auto size = SafetensorsFormat::stored_size(tensor);
    TW_TRY(size);
    split.bytes += *size;
    split.elements += tensor.shape.element_count();
    if (*size > limit) {
      split.shards.push_back({tensor});
      continue;
    }
    if (*size > limit - open_size) {
      split.shards.push_back(std::exchange(open, {}));
      open_size = 0;
    }
    open.push_back(tensor);
    open_size += *size;
  }
  if (!open.empty()) split.shards.push_back(std::move(open));
  return split;
}

Result<std::string> index_of_split(const Split& split, const ShardNames& names,
                                   const Metadata& metadata) {
  TW_TRY(metadata_as_json(metadata));
  nlohmann::json index{{"metadata", metadata}};
  index["metadata"]["total_size"] = split.bytes;
  if (metadata.contains("total_parameters")) index["metadata"]["total_parameters"] = split.elements;
  for (std::size_t i = 0; i < split.shards.size(); ++i) {
    const std::string name = names.shard(i + 1, split.shards.size());
    if (!is_utf8(name)) return fail(ErrorCode::unsupported, 0, "the name of a shard must be UTF-8");
    for (const TensorToSave& tensor : split.shards[i]) index["weight_map"][tensor.name] = name;
  }
  return index.dump(2) + '\n';
}

// Only the number changes, so that the rest of the index stays as its writer had it.
void set_total_size(std::string& index, std::size_t size) {
  constexpr std::string_view key = "\"total_size\"";
  for (std::size_t at = index.find(key); at != std::string::npos; at = index.find(key, at + 1)) {
    const std::size_t begin = index.find_first_not_of(" \t\r\n:", at + key.size());
    const std::size_t end = index.find_first_not_of("0123456789", begin);
    if (begin == end) continue;
    index.replace(begin, end - begin, std::to_string(size));
    return;
  }
}

// The changes to one shard. A name can be in several shards, so its place tells which is meant.
void take_changes(const Update& whole, const ByteSource& file, Update& part) {
  const Update unchanged{whole.document, whole.options};
  for (const auto& [index, tensor] : whole.changed) {
    const auto stored = unchanged.to_save(index, whole.document[index].info.dtype).stored;
    if (!stored || stored->source != &file) continue;
    if (const auto own = part.document.find_path(whole.document.name(index)))
      part.changed[*own] = tensor;
  }
}

// Gives the bytes of the shard's tensors.
Result<std::size_t> update_shard(const Update& update, const fs::path& name,
                                 const Result<Content>& content, ModelOutput& output) {
  Document shard(update.first_file().parent_path() / name, update.document.options());
  const auto listed = content ? SafetensorsFormat::list(shard, {*content, {}}) : content.error();
  if (!listed) return shard.about_file(listed.error());
  shard.files.add_size((*content)->size());
  Update part{shard, update.options};
  take_changes(update, **content, part);

  std::size_t bytes = 0;
  // An update that is given nothing to change is there to align the shards.
  bool is_kept = output.is_in_place() && (!update.changed.empty() || update.options.store_as);
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const auto size = SafetensorsFormat::stored_size(part.to_save(i));
    if (!size) return shard.about(i, size.error());
    bytes += *size;
    is_kept = is_kept && part.is_kept(i, part.converted_dtype(i));
  }
  if (is_kept) return bytes;
  TW_TRY(output.write(
      name, [&](OutputFile& out) { return SafetensorsFormat::write_updated(part, out); }));
  return bytes;
}

}  // namespace

Status SafetensorsFormat::save(const Saving& saving) {
  const auto split = split_into_shards(saving);
  TW_TRY(split);
  const std::size_t count = split->shards.size();
  const fs::path folder = saving.path.parent_path();
  const fs::path single = saving.path.filename();
  const ShardNames names(single);
  const auto beside = names_beside(saving.path, count > 1);
  TW_TRY(beside);
  std::set<std::string_view> saved;
  for (const TensorToSave& tensor : saving.tensors) saved.insert(tensor.name);
  TW_TRY(check_spares_indexed_model(saving.path, *beside, [&](const std::string& name) {
    return count <= 1 && saved.contains(name);
  }));

  // The files that loaders look for first go first. Shards with no index are nobody's to load.
  FileSet files(folder);
  const bool has_index = std::ranges::binary_search(*beside, names.index());
  std::vector<std::string> old{single, names.index()};
  std::ranges::copy_if(*beside, std::back_inserter(old),
                       [&](const std::string& name) { return names.is_shard(name); });
  if (count <= 1 && !has_index) old.clear();
  for (const std::string& name : old) {
    TW_TRY(saving.check_expendable(folder / name));
    files.remove_afterwards(name);
  }

  // Hugging Face's loaders refuse metadata with no format, and convert nothing for this one.
  Metadata metadata = saving.metadata;
  if (saving.max_shard_bytes != 0) metadata.try_emplace("format", "pt");
  const auto write_single = [&](OutputFile& out) { return write(saving.tensors, metadata, out); };
  if (old.empty()) return saving.write_file(write_single);
  if (count <= 1) {
    TW_TRY(files.write(single, saving.permissions, write_single));
    return files.commit();
  }

  const auto index = index_of_split(*split, names, saving.metadata);
  TW_TRY(index);
  for (std::size_t i = 0; i < count; ++i) {
    TW_TRY(files.write(names.shard(i + 1, count), saving.permissions, [&](OutputFile& out) {
      return write(split->shards[i], {{"format", metadata["format"]}}, out);
    }));
  }
  TW_TRY(files.write(names.index(), saving.permissions,
                     [&](OutputFile& out) { return out.write(bytes_of(*index)); }));
  return files.commit();
}

Status SafetensorsFormat::update(const Update& update) {
  const auto place = place_of_file(update, extensions);
  TW_TRY(place);
  ModelOutput output(update, *place);
  const ShardNames names(place->name);
  const Status cleared = [&]() -> Status {
    if (output.is_in_place()) return {};
    const auto beside = names_beside(place->path(), false);
    TW_TRY(beside);
    TW_TRY(check_spares_indexed_model(place->path(), *beside, [&](const std::string& name) {
      return update.document.find_path(name).has_value();
    }));
    if (!std::ranges::binary_search(*beside, names.index())) return {};
    output.remove_afterwards(names.index());
    for (const std::string& name : *beside) {
      if (!names.is_shard(name)) continue;
      if (output.is_needed_by_input(name)) {
        return fail(ErrorCode::unsupported, 0,
                    "it would replace the model that the input is one shard of");
      }
      output.remove_afterwards(name);
    }
    return {};
  }();
  if (!cleared) return in_context(place->path().native(), cleared.error());
  return output.finish([&](OutputFile& out) { return write_updated(update, out); });
}

Status update_shards(const Update& update) {
  const Document& document = update.document;
  for (std::size_t i = 0; i < document.size(); ++i) {
    if (document[i].fault != nullptr) return document.about(i, *document[i].fault);
  }
  const auto place = place_of_folder(update);
  TW_TRY(place);
  auto text = text_of_file(update.open(update.first_file()));
  TW_TRY(text);
  const auto index = read_shard_index(*text);
  if (!index || !*index) return update.refusal("expected an index of shards in UTF-8");
  std::set<fs::path> shards;
  for (const auto& [tensor, name] : (*index)->shard_of)
    shards.insert(fs::path(name).lexically_normal());

  ModelOutput output(update, *place);
  std::set<fs::path> left_out = shards;
  if (const std::string single = single_file_for(place->name); !single.empty()) {
    left_out.insert(single);
    if (!output.is_in_place() && !shards.contains(single)) output.remove_afterwards(single);
  }
  if (!output.is_in_place()) {
    for (const fs::path& name : output.old_files()) output.remove_afterwards(name);
  }
  TW_TRY(output.bring_folder(left_out));

  ModelFiles files = document.files;
  std::size_t bytes = 0;
  for (const fs::path& name : shards) {
    const auto content = files.open_inside(update.first_file().parent_path(),
                                           document.options().decode.linked_data_dir, name);
    const auto size = update_shard(update, name, content, output);
    TW_TRY(size);
    bytes += *size;
  }
  if (!update.options.store_as) return output.finish_with_copy();
  set_total_size(*text, bytes);
  return output.finish([&](OutputFile& out) { return out.write(bytes_of(*text)); });
}

}  // namespace tensorwire::detail::formats
