#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tensorwire::detail::core {

/// Keeps the few names that are most like one which was not found.
class NearNames {
 public:
  explicit NearNames(std::string_view wanted);

  void consider(std::string_view name);

  /// "; these are close:" and the names, or nothing if none is.
  std::string suggestion() const;

 private:
  std::string wanted_;                                     // in lower case
  std::vector<std::pair<std::size_t, std::string>> best_;  // by distance
};

}  // namespace tensorwire::detail::core
