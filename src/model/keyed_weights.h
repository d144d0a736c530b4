#pragma once

#include <string>
#include <vector>

#include "model/document.h"

namespace tensorwire::detail::model {

struct KeyedWeight {
  std::string key;
  std::size_t index;
};

/// Whether the string that describes a checkpoint's objects counts as one of its tensors. That of a
/// SavedModel never does.
enum class ObjectGraph : bool { left_out, kept };

/// The tensors that load_weights gives, in the file's order, and what it calls each. A bad one is
/// among them, since it cannot be known to have no plain data.
Result<std::vector<KeyedWeight>> keyed_weights(const Document& document, ObjectGraph object_graph);

}  // namespace tensorwire::detail::model
