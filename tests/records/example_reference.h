#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace tensorwire::test {

struct ExampleComparison {
  std::string difference{};  // empty if there is none
  std::size_t values = 0;    // that were read alike
};

/// Judges ExampleParser, the listing of features and encode_example on `wire` by protobuf's parse.
ExampleComparison compare_example(const std::string& wire);

/// A well-formed Example: laid out as serializers do it, or in any other way that protobuf takes.
std::string random_example(std::uint64_t seed);

}  // namespace tensorwire::test
