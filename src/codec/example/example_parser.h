#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "codec/example/feature_table.h"

namespace tensorwire::detail::codec {

/// What an error calls the Example in this row of the batch.
using NameExample = std::function<std::string(std::size_t row)>;

/// ExampleParser::parse, for a caller that knows where each Example came from.
Status parse_examples(const ExampleSchema& schema, std::span<const Bytes> examples,
                      ExampleBatch& reused, const NameExample& name_example);

}  // namespace tensorwire::detail::codec
