#pragma once

#include <optional>
#include <span>

#include "race.h"
#include "tensorwire/example.h"

namespace tensorwire::bench {

/// ParseExampleV2 of these Examples, or ParseSequenceExampleV2 if the specs are fixed sequences.
/// It is timed inside the Python that TENSORWIRE_BENCH_PYTHON names;
/// nothing if that is not set. Only the latest such contender may run.
std::optional<Contender> tensorflow_parser(std::span<const Bytes> examples,
                                           std::span<const FeatureSpec> specs,
                                           const ExampleBatch& expected);

}  // namespace tensorwire::bench
