#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tensorwire::cli {

/// Prints rows of escaped cells in columns. Only so many rows are held, so in a very long table a
/// column may widen on the way.
class Table {
 public:
  void add(std::vector<std::string> row);

  /// Prints the rows that are held.
  void flush();

 private:
  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
  std::size_t held_ = 0;  // bytes
};

/// The columns that escaped text takes, at one for each character.
std::size_t width_of(std::string_view text);

}  // namespace tensorwire::cli
