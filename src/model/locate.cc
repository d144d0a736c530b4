#include "model/locate.h"

#include <fnmatch.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>
#include <climits>
#include <optional>
#include <system_error>
#include <vector>

#include "core/text.h"
#include "formats/open_source.h"
#include "formats/protobuf/text_encoding.h"
#include "formats/signatures.h"
#include "tensorwire/weights_stream.h"

namespace tensorwire::detail::model {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

fs::path index_of(const fs::path& prefix) { return prefix.native() + ".index"; }

std::optional<fs::path> saved_model_in(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (is_there(folder / name)) return folder / name;
  }
  return std::nullopt;
}

// The prefix that the file `checkpoint` gives; nothing if it is some other file.
Result<std::optional<fs::path>> latest_prefix(const fs::path& state) {
  constexpr std::size_t enough = 64 << 10;  // it is the first field
  std::error_code ignored;
  if (!is_regular_file(state, ignored)) return {std::nullopt};
  auto file = File::open_for_reading(state);
  TW_TRY(file);
  const std::size_t size = file->regular_size().value_or(0);
  const auto content = FileSource(std::move(*file), size).read_string(0, std::min(size, enough));
  TW_TRY(content);
  const auto text = as_text(*content);
  if (!text || !*text) return {std::nullopt};

  constexpr std::string_view field = "\nmodel_checkpoint_path";
  const std::string lines = '\n' + **text;
  const std::size_t start = lines.find(std::string(field) + ':');
  if (start == std::string::npos) return {std::nullopt};
  const std::size_t value = start + field.size();
  google::protobuf::BytesValue prefix;
  if (!google::protobuf::TextFormat::ParseFromString(
          "value" + lines.substr(value, lines.find_first_of("\r\n", value) - value), &prefix)) {
    return fail(ErrorCode::malformed, 0, "expected a quoted path in the file `checkpoint`");
  }
  return {fs::path(prefix.value())};
}

// A path in the state file is often absolute, perhaps from Windows, and stale once the folder has
// moved. So it stands for the longest end of itself that is in the folder. It is never followed out
// of the folder.
Result<fs::path> index_in(const fs::path& folder, const fs::path& prefix) {
  std::string spelled = prefix.native();
  std::ranges::replace(spelled, '\\', '/');
  const fs::path normal = fs::path(spelled).lexically_normal();
  std::error_code ignored;
  const fs::path named = index_of(folder / normal);  // what TensorFlow would load
  const bool named_exists = is_regular_file(named, ignored);

  std::vector<fs::path> found;
  fs::path end;
  for (auto part = normal.end(); part != normal.begin() && end.native().size() < PATH_MAX;) {
    if (*--part == ".." || part->has_root_directory()) break;
    end = end.empty() ? *part : *part / end;
    if (is_there(index_of(folder / end))) found.push_back(index_of(folder / end));
  }
  for (auto index = found.rbegin(); index != found.rend(); ++index) {
    // An index holds the checksum of every tensor, so equal indices stand for equal checkpoints.
    if (!named_exists || have_same_content(*index, named)) return *index;
  }
  if (named_exists) {
    return fail(ErrorCode::not_found, 0, "the file `checkpoint` names ", printable(prefix.native()),
                ", which is outside this folder",
                found.empty() ? "" : " and differs from " + printable(found.back().native()),
                "; name a checkpoint's prefix");
  }
  if (is_regular_file(folder / normal.filename(), ignored))
    return folder / normal.filename();  // V1
  return fail(ErrorCode::io, 0, "the file `checkpoint` names ", printable(prefix.native()),
              ", which has no .index in this folder; name a checkpoint's prefix");
}

bool is_like(const std::string& name, std::initializer_list<const char*> patterns) {
  return std::ranges::any_of(patterns, [&](const char* pattern) {
    return fnmatch(pattern, name.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool is_index_of_shards(const std::string& name) {
  return is_like(name, {"*.safetensors.index*.json", "*.bin.index*.json"});
}

// The names that Hugging Face's loaders try, in their order.
constexpr std::string_view usual_names[] = {"model.safetensors",
                                            "model.safetensors.index.json",
                                            "diffusion_pytorch_model.safetensors.index.json",
                                            "diffusion_pytorch_model.safetensors",
                                            "pytorch_model.bin",
                                            "pytorch_model.bin.index.json",
                                            "diffusion_pytorch_model.bin.index.json",
                                            "diffusion_pytorch_model.bin"};

// Of a folder's files, by name, the one that stands for it; empty if none is a model.
Result<std::string> choose_model(const std::vector<std::string>& names) {
  const auto has = [&](std::string_view name) { return std::ranges::binary_search(names, name); };
  const bool has_index = std::ranges::any_of(names, is_index_of_shards);
  std::vector<std::string> models;
  std::vector<std::string> shards;
  for (const std::string& name : names) {
    const bool is_whole = !has_index && is_like(name, {"*-00001-of-00001.*"});
    if (!is_whole && is_like(name, {"*[0-9]-of-[0-9]*.safetensors", "*[0-9]-of-[0-9]*.bin"})) {
      shards.push_back(printable(name));
    } else if (is_index_of_shards(name) ||
               is_like(name, {"*.safetensors", "*.index", "*.onnx", "*.npz", "*.pt", "*.pth",
                              "*pytorch_model*.bin", "adapter_model.bin"})) {
      models.push_back(name);
    }
  }
  const auto is_usual = [](std::string_view name) {
    return std::ranges::find(usual_names, name) != std::end(usual_names);
  };
  if (has("config.json") || std::ranges::all_of(models, is_usual)) {
    const auto* const usual = std::ranges::find_if(usual_names, has);
    if (usual != std::end(usual_names)) return std::string(*usual);
  }
  if (!shards.empty() && !has_index) {
    return fail(ErrorCode::not_found, 0,
                "it is a folder of shards whose index is missing:", listed(shards));
  }
  if (models.size() <= 1) return models.empty() ? std::string() : models.front();
  for (std::string& name : models) name = printable(name);
  return fail(ErrorCode::not_found, 0,
              "it is a folder of several models; name one:", listed(models));
}

Error no_model_here(const std::string& what_to_name) {
  return fail(ErrorCode::not_found, 0,
              "it is a folder with no saved_model.pb, checkpoint or safetensors; name ",
              what_to_name);
}

// Empty if the folder holds nothing like a model.
Result<fs::path> model_in(const fs::path& folder) {
  if (const auto model = saved_model_in(folder)) return *model;
  const auto prefix = latest_prefix(folder / "checkpoint");
  TW_TRY(prefix);
  if (*prefix) return index_in(folder, **prefix);

  std::vector<std::string> names;
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    if (!entry->path().filename().native().starts_with('.'))
      names.push_back(entry->path().filename());
  }
  if (problem) return system_error("open the folder", problem);
  std::ranges::sort(names);
  const auto model = choose_model(names);
  TW_TRY(model);
  if (!model->empty()) return folder / *model;

  // TensorFlow Serving keeps each version of a model in a folder of its own.
  const auto version = std::find_if(names.rbegin(), names.rend(), [&](const std::string& name) {
    return saved_model_in(folder / name);
  });
  if (version == names.rend()) return fs::path();
  return no_model_here("one that has it, such as " + printable((folder / *version).native()));
}

Result<fs::path> file_for(const fs::path& path) {
  if (std::error_code ignored; is_directory(path, ignored)) {
    // A prefix and a folder may share a name, as `variables` does inside a SavedModel.
    auto model = model_in(path);
    return (!model || model->empty()) && is_there(index_of(path)) ? index_of(path) : model;
  }
  if (!is_there(path)) {
    if (is_there(index_of(path))) return index_of(path);
    if (!is_there(path.native() + ".data-00000-of-00001")) return path;
    return fail(ErrorCode::io, 0, "the checkpoint has a data file, but no .index");
  }
  if (fs::path index = index_of(fs::path(path).replace_extension());
      is_named_as_shard(path) && is_there(index)) {
    return index;
  }
  if (path.filename() != "checkpoint") return path;
  const auto prefix = latest_prefix(path);
  TW_TRY(prefix);
  return *prefix ? index_in(path.parent_path(), **prefix) : path;
}

}  // namespace

Result<fs::path> file_named_by(const fs::path& path) {
  auto file = file_for(path);
  if (file && file->empty() && !path.empty()) return no_model_here("a file in it");
  return file;
}

}  // namespace tensorwire::detail::model

namespace tensorwire {

bool holds_model(const std::filesystem::path& folder) {
  const auto file = detail::model::file_for(folder);
  return !file || !file->empty();
}

}  // namespace tensorwire
