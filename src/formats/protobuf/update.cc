#include "formats/protobuf/update.h"

#include "formats/protobuf/format.h"
#include "formats/shards/shards.h"
#include "formats/update/narrowing.h"

namespace tensorwire::detail::formats {
namespace {

Status update_frozen_graph(const Update& update) {
  const auto place = place_of_file(update, ProtobufFormat::extensions);
  TW_TRY(place);
  const auto tensors = placed_tensors(update);
  TW_TRY(tensors);
  const OpenMessage& message = *update.document.message;
  MessageEdits edits(message);
  const auto narrowed =
      update.options.store_as ? narrow_graph_def(update, *tensors, edits) : Narrowed();
  TW_TRY(narrowed);
  for (const PlacedTensor& tensor : *tensors) {
    const std::size_t i = tensor.index;
    const DType dtype =
        narrowed->contains(i) ? *update.options.store_as : update.document[i].info.dtype;
    const TensorToSave values = update.to_save(i, dtype);
    if (!update.is_kept(i, dtype) || (tensor.is_worth_aligning(values) && !message.is_from_text))
      TW_TRY(edits.replace_tensor(tensor, values));
  }
  ModelOutput output(update, *place);
  return finish_message(update, edits, *place, ".pb", output);
}

}  // namespace

Status finish_message(const Update& update, MessageEdits& edits, const ModelPlace& place,
                      std::string_view extension, ModelOutput& output) {
  const bool is_text = update.document.message->is_from_text;
  const bool wants_binary = place.name.extension() == extension;
  if (edits.empty() && (!is_text || !wants_binary || place.name == update.first_file().filename()))
    return output.finish_with_copy();
  if (is_text && !wants_binary) {
    return update.refusal(
        "it is text, and an updated model is binary; give the output a name that "
        "ends in ",
        extension);
  }
  return output.finish([&](OutputFile& out) { return edits.write(out); });
}

Status ProtobufFormat::update(const Update& update) {
  const std::string& kind = update.document.kind;
  if (update.document.message == nullptr) return update_shards(update);
  if (kind == "tensorflow.GraphDef") return update_frozen_graph(update);
  if (kind == "onnx.ModelProto") return update_onnx_model(update);
  if (kind == "tensorflow.SavedModel" || kind == "tensorflow.MetaGraphDef")
    return update_tensorflow_model(update);
  return update.refusal("it is ", printable(kind),
                        ", which is no model; write one tensor with `save`, ",
                        "and change another message with `parse` and `serialize`");
}

}  // namespace tensorwire::detail::formats
