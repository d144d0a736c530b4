#include "output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "escape.h"
#include "failure.h"

namespace tensorwire::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

void check_output(bool written) {
  if (!written) throw Failure(cannot("write to standard output"));
}

}  // namespace

void print(std::string_view text) {
  check_output(text.empty() || std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void flush_output() { check_output(std::fflush(stdout) == 0); }

void tell(std::string_view message) {
  std::fprintf(stderr, "tensorwire: %.*s\n", static_cast<int>(message.size()), message.data());
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  // A longer cell pushes its own row out, instead of widening every row.
  constexpr std::size_t widest_column = 72;
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(width_of(row[i]), widest_column));
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(2 + widths[i] - std::min(widths[i], width_of(row[i])), ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    print(line + '\n');
  }
}

std::string size_text(std::size_t bytes) {
  if (bytes < 1024) return std::to_string(bytes) + " B";
  const char* prefix = "KMGTPE";
  double size = static_cast<double>(bytes) / 1024;
  for (; size >= 1024; size /= 1024) ++prefix;
  char text[32];
  std::snprintf(text, sizeof text, "%.1f %ciB", size, *prefix);
  return text;
}

std::string count_text(std::size_t count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

Progress::Progress(std::string_view verb, std::size_t total)
    : verb_(verb), total_(total), on_terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (on_terminal_ && begun_ != 0) std::fputs(erase_line, stderr);
}

void Progress::advance() {
  ++begun_;
  if (!on_terminal_ || std::chrono::steady_clock::now() < next_update_) return;
  next_update_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  std::fprintf(stderr, "%s%.*s tensor %zu of %zu", erase_line, static_cast<int>(verb_.size()),
               verb_.data(), begun_, total_);
}

}  // namespace tensorwire::cli
