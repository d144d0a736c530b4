#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/document.h"

// Reading the tensors of a document. Errors name the file and the tensor.
namespace tensorwire::detail::model {

/// The library's way into Weights.
struct WeightsAccess {
  static Weights make(DocumentPointer document) { return Weights(std::move(document)); }
  /// An empty one for Weights that have been moved from.
  static const Document& document(const Weights& weights);
  static const DocumentPointer& shared(const Weights& weights) { return weights.document_; }
};

/// A lookup may take the first of several equal tensors of one name. A change has to mean one.
enum class Namesakes : bool { if_equal, refused };

/// The entry with this path, else the one with this name.
Result<std::size_t> find_entry(const Document& document, std::string_view path_or_name,
                               Namesakes namesakes = Namesakes::if_equal);

/// The weights in the file's order, with their keys. It refuses part of a model.
Result<std::vector<KeyedWeight>> keyed_weights(const Document& document);

/// Refuses a conversion of a whole model that would leave all its numbers, or any of that kind, as
/// they are. `dtypes` are those of its tensors.
Status check_conversion_applies(const std::vector<DType>& dtypes, std::optional<DType> convert_to);

/// Reads one entry, or part of it, and applies the limits to that alone.
Result<Shape> read_entry(const Document& document, std::size_t index,
                         const Destination& destination, const ReadOptions& options = {});

/// Maps an entry if it lies in the file as it would in memory, and otherwise gives nothing.
Result<std::optional<SharedTensor>> map_entry(const Document& document, std::size_t index);

/// Applies the limits to an entry that will be read as `dtype`.
Status charge_entry(const Document& document, std::size_t index, DType dtype, Allowance& allowance);

}  // namespace tensorwire::detail::model
