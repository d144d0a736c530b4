#pragma once

#include "formats/torch/views.h"

namespace tensorwire::detail::formats {

/// Adds every tensor of a pickle. Its name is the keys and indices that lead to it, joined with
/// dots. An object of another class that holds tensors becomes a bad entry, so none is left out in
/// silence.
Status list_pickled_tensors(Document& document, const Pickle& pickle,
                            const FindStorage& find_storage);

}  // namespace tensorwire::detail::formats
