#include "print/output.h"

#include <cstdio>

#include "failure.h"
#include "print/progress.h"

namespace tensorwire::cli {
namespace {

void check_written(bool written) {
  if (!written) fail_with_errno("cannot write to standard output");
}

}  // namespace

void print(std::string_view text) {
  Progress::erase();
  check_written(text.empty() || std::fwrite(text.data(), 1, text.size(), stdout) == text.size());
}

void flush_output() { check_written(std::fflush(stdout) == 0); }

void tell(std::string_view message) {
  Progress::erase();
  std::fprintf(stderr, "tensorwire: %.*s\n", static_cast<int>(message.size()), message.data());
}

void tell_skipped(std::size_t count) {
  if (count == 0) return;
  tell("note: skipped " + count_text(count, "variant, resource or map tensor") +
       ", with no plain values");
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

}  // namespace tensorwire::cli
