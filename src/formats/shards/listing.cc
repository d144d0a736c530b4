#include <nlohmann/json.hpp>
#include <set>

#include "formats/safetensors/format.h"
#include "formats/safetensors/header.h"
#include "formats/shards/shards.h"
#include "formats/torch/format.h"

namespace tensorwire::detail::formats {
namespace {

Status list_shard(Document& shard, const Result<Content>& content) {
  if (!content) return content.error();
  auto ends = FileEnds::of(**content);
  TW_TRY(ends);
  const InputFile file{*content, std::move(*ends)};
  const bool is_torch = TorchFormat::matches(file.ends);
  const auto listed = (is_torch ? TorchFormat::list : SafetensorsFormat::list)(shard, file);
  if (listed) return {};
  auto foreign = foreign_format(file.ends.head());
  if (!foreign) foreign = foreign_text(file.ends.first);
  if (is_torch || SafetensorsFormat::matches(file.ends) || !foreign) return listed.error();
  return fail(ErrorCode::unsupported, 0, "expected safetensors or a PyTorch file, found ",
              *foreign);
}

// Loaders take every tensor of each shard, so one that the index does not list counts too.
Status add_shard(Document& document, const Document& shard, const std::string& file_name,
                 std::set<std::string_view>& missing, const ShardIndex& index,
                 std::set<std::string>& unlisted) {
  for (std::size_t i = 0; i < shard.size(); ++i) {
    const std::string name = shard.name(i);
    const bool is_listed_here = missing.erase(name) != 0;
    // An old copy in another shard than the index names is not the model's.
    if (!is_listed_here && index.shard_of.contains(name) && name == shard.path(i)) continue;
    const bool is_first = is_listed_here || (name == shard.path(i) && unlisted.insert(name).second);
    TW_TRY(document.add(is_first ? name : file_name + '/' + shard.path(i), name, shard[i]));
  }
  return {};
}

}  // namespace

std::optional<Result<ShardIndex>> read_shard_index(std::string_view text) {
  using nlohmann::json;
  if (text.find("\"weight_map\"") == std::string_view::npos) return std::nullopt;
  json root;
  try {
    root = json::parse(text.begin(), text.end());
  } catch (const json::exception& problem) {
    if (text.find("\"weight_map\":") == std::string_view::npos) return std::nullopt;
    return fail(ErrorCode::malformed, 0,
                "expected JSON as the index of shards: ", safetensors::cause_of(problem));
  }
  if (!root.is_object() || !root.contains("weight_map")) return std::nullopt;

  Error bad = fail(ErrorCode::malformed, 0, "expected weight_map to map names to file names");
  if (!root["weight_map"].is_object()) return bad;
  ShardIndex index;
  for (const auto& item : root["weight_map"].items()) {
    if (!item.value().is_string()) return bad;
    index.shard_of[item.key()] = item.value().get<std::string>();
  }
  if (!root.contains("metadata") || !root["metadata"].is_object()) return index;
  for (const auto& item : root["metadata"].items()) {
    const json& value = item.value();
    if (value.is_structured()) continue;  // printing it would recurse without bound
    index.metadata[item.key()] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return index;
}

Status list_shards(Document& document, const ShardIndex& index, const std::filesystem::path& path) {
  if (path.empty()) {
    return fail(ErrorCode::unsupported, 0,
                "it is an index of shards, which lie beside it; give its path");
  }
  document.kind = "sharded safetensors";
  document.metadata = index.metadata;
  std::map<std::string, std::set<std::string_view>> names_in;
  for (const auto& [name, spelled] : index.shard_of) {
    names_in[std::filesystem::path(spelled).lexically_normal()].insert(name);
  }

  std::set<std::string> unlisted;
  std::set<const ByteSource*> seen;
  for (auto& [file_name, missing] : names_in) {
    const auto content = document.files.open_inside(
        path.parent_path(), document.options().decode.linked_data_dir, file_name);
    Document shard("", document.options());
    // Many names for one file would have its header read again for each.
    Status listed = content && !seen.insert(content->get()).second
                        ? fail(ErrorCode::malformed, 0, "it is the same file as another shard")
                        : list_shard(shard, content);
    if (!listed && listed.error().code == ErrorCode::limit_exceeded) return listed;
    if (listed) {
      TW_TRY(add_shard(document, shard, file_name, missing, index, unlisted));
      document.metadata.merge(shard.metadata);
      document.files.add_size(shard.files.total_size());
      if (shard.kind != "safetensors") document.kind = "sharded " + shard.kind;
      listed = fail(ErrorCode::not_found, 0, "it has no such tensor");
    }
    const Item lacking = Item::bad(in_context("shard \"" + file_name + '"', listed.error()));
    for (const std::string_view name : missing) TW_TRY(document.add(name, name, lacking));
  }
  return {};
}

}  // namespace tensorwire::detail::formats
