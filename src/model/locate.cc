#include "model/locate.h"

#include <fnmatch.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/wrappers.pb.h>

#include <algorithm>
#include <optional>
#include <system_error>
#include <vector>

#include "core/text.h"
#include "formats/open_source.h"
#include "model/text/text_encoding.h"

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
          "value" + lines.substr(value, lines.find('\n', value) - value), &prefix)) {
    return fail(ErrorCode::malformed, 0, "expected a quoted path in the file `checkpoint`");
  }
  return {fs::path(prefix.value())};
}

// A path in the state file is often absolute, perhaps on Windows, and stale once the folder has
// moved. It is not followed out of the folder.
Result<fs::path> index_in(const fs::path& folder, const fs::path& prefix) {
  const std::string& spelled = prefix.native();
  const fs::path relative = prefix.lexically_normal();
  if (relative.is_relative() && !relative.empty() && *relative.begin() != ".." &&
      is_there(index_of(folder / relative))) {
    return index_of(folder / relative);
  }
  fs::path beside = folder / spelled.substr(spelled.find_last_of("/\\") + 1);
  if (is_there(index_of(beside))) return index_of(beside);
  if (std::error_code ignored; is_regular_file(beside, ignored)) return beside;  // V1
  return fail(ErrorCode::io, 0, "the file `checkpoint` names ", printable(spelled),
              ", which has no .index in this folder; name a checkpoint's prefix");
}

Result<fs::path> model_in(const fs::path& folder) {
  if (const auto model = saved_model_in(folder)) return *model;
  const auto prefix = latest_prefix(folder / "checkpoint");
  TW_TRY(prefix);
  if (*prefix) return index_in(folder, **prefix);

  std::vector<fs::path> inside;
  std::error_code problem;
  for (fs::directory_iterator entry(folder, problem); !problem && entry != fs::directory_iterator();
       entry.increment(problem)) {
    if (!entry->path().filename().native().starts_with('.')) inside.push_back(*entry);
  }
  if (problem) return system_error("open the folder", problem);
  std::ranges::sort(inside);

  for (const char* ending :
       {".safetensors.index.json", ".safetensors", ".index", ".onnx", ".npz"}) {
    std::vector<std::string> names;
    fs::path found;
    for (const fs::path& path : inside) {
      if (!path.native().ends_with(ending)) continue;
      names.push_back(printable(path.filename().native()));
      found = path;
    }
    if (names.size() == 1) return found;
    if (!names.empty()) {
      return fail(ErrorCode::not_found, 0,
                  "it is a folder of several models; name one:", listed(names));
    }
  }
  // TensorFlow Serving keeps each version of a model in a folder of its own.
  const auto version = std::find_if(inside.rbegin(), inside.rend(), saved_model_in);
  return fail(ErrorCode::not_found, 0,
              "it is a folder with no saved_model.pb, checkpoint or safetensors; name ",
              version == inside.rend()
                  ? "a file in it"
                  : "one that has it, such as " + printable(version->native()));
}

}  // namespace

bool is_named_as_shard(const fs::path& path) {
  constexpr const char* pattern = ".data-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]";
  return fnmatch(pattern, path.extension().c_str(), 0) == 0;
}

Result<fs::path> file_named_by(const fs::path& path) {
  if (std::error_code ignored; is_directory(path, ignored)) {
    // A prefix and a folder may share a name, as `variables` does inside a SavedModel.
    auto model = model_in(path);
    return !model && is_there(index_of(path)) ? index_of(path) : model;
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

}  // namespace tensorwire::detail::model
