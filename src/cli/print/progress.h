#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

namespace tensorwire::cli {

/// Keeps one line of standard error up to date, if that is a terminal. Any other output erases it.
class Progress {
 public:
  /// `total` is 0 if it is not known.
  Progress(std::string_view verb, std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Says that work on the next tensor begins.
  void advance();

  /// Erases the line, if one is shown.
  static void erase();

 private:
  std::string_view verb_;
  std::size_t total_;
  std::size_t begun_ = 0;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace tensorwire::cli
