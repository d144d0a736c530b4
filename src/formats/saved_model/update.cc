#include "formats/protobuf/update.h"

#include <algorithm>

#include "formats/checkpoint/writer.h"

namespace tensorwire::detail::formats {
namespace {

namespace fs = std::filesystem;

// The graph stays byte for byte as it is, unless one of its constants changes.
Result<MessageEdits> edit_constants(const Update& update) {
  MessageEdits edits(*update.document.message);
  const auto tensors = placed_tensors(update);
  TW_TRY(tensors);
  for (const PlacedTensor& tensor : *tensors) {
    const std::size_t i = tensor.index;
    if (update.changed.contains(i))
      TW_TRY(edits.replace_tensor(tensor, update.to_save(i, update.document[i].info.dtype)));
  }
  return edits;
}

// Only an index that has been listed is among the model's files.
bool has_index(const Update& update, const fs::path& index) {
  const std::vector<fs::path>& files = update.document.files.paths();
  return std::ranges::find(files, index) != files.end();
}

// `index` is the input's, if it has one, and `name` the output's.
Status update_variables(const Update& update, const fs::path& index, const ModelPlace& place,
                        const fs::path& name, ModelOutput& output) {
  if (!has_index(update, index)) return {};
  const auto table = update_checkpoint_data(update, index, place, name, output);
  TW_TRY(table);
  return output.write(name, [&](OutputFile& out) { return out.write(bytes_of(*table)); });
}

Status update_saved_model(const Update& update, MessageEdits& edits) {
  auto place = place_of_folder(update);
  TW_TRY(place);
  const fs::path graph = place->name;
  if (update.document.message->is_from_text && !edits.empty()) place->name = "saved_model.pb";
  ModelOutput output(update, *place);

  const fs::path index = "variables/variables.index";
  std::error_code ignored;
  const fs::path folder = absolute(update.first_file(), ignored).parent_path();
  const auto variables = names_in_folder(folder / "variables");
  if (!variables) return update.document.about_file(variables.error());
  std::set<fs::path> left_out{"fingerprint.pb", "saved_model.pb", "saved_model.pbtxt", index};
  for (const fs::path name : *variables) {
    if (is_named_as_shard(name) && name.stem() == "variables") left_out.insert("variables" / name);
  }
  TW_TRY(output.bring_folder(left_out));

  // The fingerprint would give the new weights the identity of the old ones. No loader needs it.
  output.remove_at_once("fingerprint.pb");
  if (!output.is_in_place()) {
    // Loaders take the binary graph first.
    output.remove_afterwards("saved_model.pb");
    output.remove_afterwards("saved_model.pbtxt");
    for (const fs::path& name : output.old_files()) output.remove_at_once(name);
  } else if (place->name != graph) {
    output.remove_afterwards(graph);
  }
  TW_TRY(update_variables(update, folder / index, *place, index, output));
  return finish_message(update, edits, *place, ".pb", output);
}

Status update_meta_graph(const Update& update, MessageEdits& edits) {
  const fs::path index = fs::path(update.first_file()).replace_extension(".index");
  const bool has_variables = has_index(update, index);
  const bool is_spelled_out =
      update.out.has_extension() && update.out.extension() == update.first_file().extension();
  const auto place = has_variables && !is_spelled_out ? place_of_prefix(update, ".meta")
                                                      : place_of_file(update, ".meta .pb ");
  TW_TRY(place);
  ModelOutput output(update, *place);
  TW_TRY(update_variables(update, index, *place, fs::path(place->name).replace_extension(".index"),
                          output));
  return finish_message(update, edits, *place, ".meta", output);
}

}  // namespace

Status update_tensorflow_model(const Update& update) {
  TW_TRY(check_keeps_dtypes(update));
  auto edits = edit_constants(update);
  TW_TRY(edits);
  if (update.document.kind == "tensorflow.MetaGraphDef") return update_meta_graph(update, *edits);
  if (update.first_file().stem() == "saved_model") return update_saved_model(update, *edits);
  // Under another name, the graph is alone: no loader looks for variables beside it.
  const auto place = place_of_file(update, ".pb ");
  TW_TRY(place);
  ModelOutput output(update, *place);
  return finish_message(update, *edits, *place, ".pb", output);
}

}  // namespace tensorwire::detail::formats
