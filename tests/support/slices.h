#pragma once

#include <algorithm>
#include <cstddef>
#include <random>
#include <string_view>
#include <vector>

#include "tensorwire/types/input.h"

namespace tensorwire::test {

/// Bytes cut into slices. Each is an allocation of its own, so a sanitizer sees a read past one.
class Sliced {
 public:
  /// `next_size()` gives the size of each slice in turn, which may be 0.
  template <class NextSize>
  Sliced(std::string_view bytes, NextSize next_size) {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, next_size());
      bytes.remove_prefix(part.size());
      const auto* start = reinterpret_cast<const std::byte*>(part.data());
      slices_.emplace_back(copies_.emplace_back(start, start + part.size()));
    }
  }

  static Sliced every(std::string_view bytes, std::size_t size) {
    return {bytes, [size] { return size; }};
  }

  static Sliced at(std::string_view bytes, std::size_t position) {
    return {bytes, [&] { return std::exchange(position, bytes.size()); }};
  }

  static Sliced randomly(std::string_view bytes, std::mt19937_64& random) {
    const std::size_t longest = std::size_t{2} << random() % 10;
    return {bytes, [&] { return random() % longest; }};
  }

  const std::vector<Bytes>& slices() const { return slices_; }

 private:
  std::vector<std::vector<std::byte>> copies_;
  std::vector<Bytes> slices_;
};

}  // namespace tensorwire::test
