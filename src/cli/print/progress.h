#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "tensorwire/save_weights.h"

namespace tensorwire::cli {

/// Keeps one line of standard error up to date, if that is a terminal. Any other output erases it.
class Progress {
 public:
  /// `total` is 0 if it is not known.
  explicit Progress(std::string_view verb, std::size_t total = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Says that work on the next tensor begins.
  void advance();

  /// Shows the progress that the library reports, as a percentage. It must not outlive this object.
  OnProgress listener();

  /// Erases the line, if one is shown.
  static void erase();

 private:
  void show(const std::string& amount);

  std::string_view verb_;
  std::size_t total_;
  std::size_t begun_ = 0;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace tensorwire::cli
