#pragma once

#include <cstddef>
#include <optional>

#include "codec/example/batch_column.h"

namespace tensorwire::detail::codec {

/// Reads an Example that is laid out as every serializer does it, straight into row `row` of the
/// columns, and returns how many of them it had.
///
/// It gives nothing whenever in doubt: on any other layout, a repeated key, or a fault. Some of the
/// columns may have the row by then.
std::optional<std::size_t> read_usual_example(Bytes example, std::size_t row,
                                              const FeatureTable& table, BatchColumn* columns);

/// Likewise for the feature lists of a SequenceExample, each of which goes to a column of steps.
std::optional<std::size_t> read_usual_feature_lists(Bytes example, std::size_t row,
                                                    const FeatureTable& table,
                                                    BatchColumn* columns);

}  // namespace tensorwire::detail::codec
