#pragma once

#include <optional>

#include "model/document.h"

namespace tensorwire::detail::model {

/// An ONNX sparse tensor. Its values and indices are entries of the document.
struct SparseParts {
  Shape shape;
  std::optional<std::size_t> values;
  std::optional<std::size_t> indices;
};

/// The dense tensor, whose zeros count as fill. It borrows the document, and describes itself in
/// `info`.
Result<ValuesPointer> sparse_values(const Document& document, const SparseParts& parts,
                                    TensorInfo& info);

}  // namespace tensorwire::detail::model
