#pragma once

#include <optional>

#include "formats/document.h"

namespace tensorwire::detail::formats {

/// An ONNX sparse tensor. Its values and indices are entries of the document too.
struct SparseParts {
  Shape shape;
  std::optional<Item> values;
  std::optional<Item> indices;
};

/// The dense tensor, whose zeros count as fill.
Item sparse_item(const SparseParts& parts);

}  // namespace tensorwire::detail::formats
