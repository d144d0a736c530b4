#pragma once

#include <filesystem>
#include <string>

#include "formats/update/model_output.h"

namespace tensorwire::detail::formats {

/// Refuses `store_as`, for a model with variables.
Status check_keeps_dtypes(const Update& update);

/// The place of the file with this extension, for an output that is a checkpoint's prefix, one of
/// its files or its folder.
Result<ModelPlace> place_of_prefix(const Update& update, const char* extension);

/// Writes the data file of an updated checkpoint, removes the old ones, and gives the content of
/// the new index. `index` is the input's, and `name` the output's, relative to its place's folder.
Result<std::string> update_checkpoint_data(const Update& update, const std::filesystem::path& index,
                                           const ModelPlace& place,
                                           const std::filesystem::path& name, ModelOutput& output);

}  // namespace tensorwire::detail::formats
