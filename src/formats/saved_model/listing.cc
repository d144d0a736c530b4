#include <algorithm>

#include "formats/checkpoint/listing.h"
#include "formats/graph_def/graph_def.h"
#include "formats/saved_model/graph_outline.h"
#include "formats/saved_model/saved_model.h"
#include "formats/tensors/array_tensor.h"

namespace tensorwire::detail::formats {
namespace {

namespace fs = std::filesystem;

// Beside variables, most constants are axes, shapes and messages. The rule goes by dtype, shape and
// use, and never by value.
WeightRole role_beside_variables(const TensorInfo& info, GraphOutline::Use use) {
  constexpr std::size_t longest_setting = 32;
  const std::size_t count = info.shape.element_count();
  const DTypeTraits& type = traits(info.dtype);
  const bool is_weight = use == GraphOutline::Use::table ||
                         (use == GraphOutline::Use::captured && info.shape.rank() != 0) ||
                         ((type.is_floating() || type.family == Family::complex) && count > 1) ||
                         (info.dtype != DType::string && count > longest_setting);
  return is_weight ? WeightRole::weight : WeightRole::constant;
}

void assign_roles(Document& document, const OpenMessage& message, GraphOutline& outline,
                  bool has_variables, bool has_aliases) {
  std::ranges::sort(outline.constants, {}, &GraphOutline::Constant::begin);
  const std::vector<std::string> prefixes = outline.scope_prefixes();
  for (std::size_t i = 0; i < message.offsets.size(); ++i) {
    Item& item = document[message.first + i];
    const auto after = std::ranges::upper_bound(outline.constants, std::size_t{message.offsets[i]},
                                                {}, &GraphOutline::Constant::begin);
    if (after == outline.constants.begin() || std::prev(after)->end < message.offsets[i]) {
      if (has_variables) item.role = WeightRole::constant;
      continue;
    }
    const GraphOutline::Constant& constant = *std::prev(after);
    if (constant.use == GraphOutline::Use::saver && !traits(item.info.dtype).is_floating()) {
      item.role = WeightRole::bookkeeping;
    } else if (has_variables && item.is_described) {
      item.role = role_beside_variables(item.info, constant.use);
    }
    if (has_aliases)
      document.set_alias(message.first + i, prefixes[constant.scope] + std::string(constant.name));
  }
}

Status list_index(Document& document, const fs::path& index) {
  const auto content = document.files.open(index);
  TW_TRY(content);
  const auto ends = FileEnds::of(**content);
  TW_TRY(ends);
  if (const auto foreign = foreign_text(ends->first))
    return fail(ErrorCode::unsupported, 0, "it is ", *foreign);
  return list_checkpoint(document, **content, index);
}

// Gives whether the model has variables. `title` is what to call the index.
Result<bool> list_variables(Document& document, const fs::path& index, const std::string& title) {
  const std::size_t first = document.size();
  if (Status listed = list_index(document, index); !listed) {
    if (listed.error().code == ErrorCode::limit_exceeded) return listed.error();
    // One bad entry stands for the variables, so that the graph's constants can still be had.
    TW_TRY(document.add(title, "", Item::bad(std::move(listed).error())));
    return true;
  }
  for (std::size_t i = first; i < document.size(); ++i) {
    if (document[i].role == WeightRole::weight) return true;
  }
  // With no variable to name, the object graph is not needed.
  document.weights_fault.reset();
  return false;
}

// Assets are listed and opened only when they are asked for.
Status attach_assets(const fs::path& folder, Attachments& found) {
  std::error_code problem;
  if (!is_directory(folder / "assets", problem)) return {};
  std::vector<fs::path> paths;
  for (fs::recursive_directory_iterator entry(folder / "assets", problem), end;
       !problem && entry != end; entry.increment(problem)) {
    if (std::error_code ignored; !entry->is_directory(ignored)) paths.push_back(entry->path());
  }
  if (problem) return system_error("list the assets", problem);
  std::ranges::sort(paths);
  for (const fs::path& path : paths) {
    const auto read = [path]() -> Result<SharedTensor> {
      const auto content = ModelFiles().open(path);
      auto bytes =
          content ? ArrayTensor({{DType::uint8}, Shape{(*content)->size()}}, *content).read_whole()
                  : content.error();
      if (!bytes) return in_context(path.native(), std::move(bytes).error());
      return SharedTensor(std::move(*bytes));
    };
    TW_TRY(found.add({path.lexically_relative(folder), false, read}, 0));
  }
  return {};
}

void add_side_files(Document& document, const fs::path& folder) {
  for (const char* name : {"fingerprint.pb", "keras_metadata.pb"})
    document.files.add(folder / name);
  for (const char* name : {"assets", "assets.extra"}) {
    std::error_code problem;
    for (fs::recursive_directory_iterator entry(folder / name, problem), end;
         !problem && entry != end; entry.increment(problem)) {
      document.files.add(entry->path());
    }
  }
  document.attachment_finders.emplace_back(
      [folder](Attachments& found) { return attach_assets(folder, found); });
}

}  // namespace

Status list_rest_of_tensorflow_model(Document& document, const OpenMessage& message,
                                     const InputFile& file) {
  const std::string_view type = message.identity.type.name;
  const bool is_graph = type == "tensorflow.GraphDef";
  const bool is_saved_model = type == "tensorflow.SavedModel";
  if (!is_graph && !is_saved_model && type != "tensorflow.MetaGraphDef") return {};
  GraphOutline outline;
  const Reader wire(message.wire());
  if (is_graph) {
    outline.add_graph(wire);
  } else if (is_saved_model) {
    outline.add_saved_model(wire);
  } else {
    outline.add_meta_graph(wire);
  }

  std::error_code ignored;
  const fs::path folder = fs::absolute(file.path.empty() ? "." : file.path, ignored).parent_path();
  fs::path index;
  std::string title = "its checkpoint";
  bool is_expected = outline.needs_checkpoint();
  if (is_graph) {
    document.metadata = read_graph_metadata(wire);
    document.is_tensors_alone = !outline.has_operations && outline.function_names.size() == 1;
  } else if (is_saved_model && file.path.stem() == "saved_model") {
    add_side_files(document, folder);
    title = "variables/variables.index";
    index = folder / title;
    // A model without variables has no such folder, or an empty one.
    is_expected = is_expected || (!is_empty(folder / "variables", ignored) && !ignored);
  } else if (!is_saved_model && !file.path.empty()) {
    index = fs::path(file.path).replace_extension(".index");
    title = index.filename();
  }

  Result<bool> has_variables = false;
  if (is_regular_file(index, ignored) && file_size(index, ignored) != 0) {
    has_variables = list_variables(document, index, title);
    TW_TRY(has_variables);
  } else if (is_expected) {
    const Error missing = fail(ErrorCode::io, 0, "the graph has variables, but ", printable(title),
                               " is missing or empty");
    document.weights_fault = missing;
    if (file.stands_for_folder) TW_TRY(document.add(title, "", Item::bad(missing)));
    if (!file.stands_for_folder)
      document.notes.push_back("note: these are constants alone: " + missing.message);
  }
  assign_roles(document, message, outline, *has_variables, !is_graph);
  return {};
}

}  // namespace tensorwire::detail::formats
