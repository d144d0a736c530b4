#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "tensorwire/example.pb.h"
#include "tensorwire/tensor.h"

namespace tensorwire::test {

struct ExampleComparison {
  std::string difference{};  // empty if there is none
  std::size_t values = 0;    // that were read alike
};

/// Judges ExampleParser, the listing of features and encode_example on `wire` by protobuf's parse.
ExampleComparison compare_example(const std::string& wire);

/// A well-formed Example: laid out as serializers do it, or in any other way that protobuf takes.
std::string random_example(std::uint64_t seed);

/// The same two for SequenceExamples.
ExampleComparison compare_sequence_example(const std::string& wire);
std::string random_sequence_example(std::uint64_t seed);

/// A Feature's values as a vector; of one with no list, an empty float32 one.
Tensor values_of(const proto::Feature& feature);

}  // namespace tensorwire::test
