#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tensorwire::test {

struct FuzzTarget {
  std::string_view name;
  /// How the library fails on this input; empty if it does not.
  std::string (*check)(const std::string& input);
  /// A well-formed input, for mutations to start from.
  std::string (*generate)(std::uint64_t seed);
};

const std::vector<FuzzTarget>& fuzz_targets();

std::string check_kernels(const std::string& input);
std::string generate_for_kernels(std::uint64_t seed);

}  // namespace tensorwire::test
