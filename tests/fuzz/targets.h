#pragma once

#include <cstdint>
#include <initializer_list>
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

inline std::vector<FuzzTarget>& fuzz_targets() {
  static std::vector<FuzzTarget> targets;
  return targets;
}

/// One of these at namespace scope makes its targets known to the fuzzer and to the replay test.
struct FuzzRegistration {
  FuzzRegistration(std::initializer_list<FuzzTarget> targets) {
    fuzz_targets().insert(fuzz_targets().end(), targets);
  }
};

}  // namespace tensorwire::test
