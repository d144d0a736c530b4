#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace tensorwire::cli {

/// Writes to standard output. This and flush_output throw Failure if that fails.
void print(std::string_view text);
void flush_output();

/// Writes a line to standard error, after the command's name.
void tell(std::string_view message);

/// Prints rows of printable cells in columns.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// Such as "12 B" or "1.5 MiB".
std::string size_text(std::size_t bytes);

/// Such as "1 tensor" or "2 tensors".
std::string count_text(std::size_t count, std::string_view noun);

/// Keeps one line of standard error up to date, if that is a terminal, and erases it at the end.
class Progress {
 public:
  Progress(std::string_view verb, std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Says that work on the next tensor begins.
  void advance();

 private:
  std::string_view verb_;
  std::size_t total_;
  std::size_t begun_ = 0;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace tensorwire::cli
