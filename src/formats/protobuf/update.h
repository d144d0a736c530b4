#pragma once

#include "formats/update/message_edits.h"
#include "formats/update/model_output.h"

// Updating the kinds of message that are models.
namespace tensorwire::detail::formats {

/// A SavedModel, or a MetaGraphDef and any checkpoint beside it.
Status update_tensorflow_model(const Update& update);

Status update_onnx_model(const Update& update);

/// Writes the edited message as the place's own file, and puts the model in place. Only binary is
/// written, so a model in text that has changes must go to a name with `extension`.
Status finish_message(const Update& update, MessageEdits& edits, const ModelPlace& place,
                      std::string_view extension, ModelOutput& output);

}  // namespace tensorwire::detail::formats
