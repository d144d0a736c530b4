#include "print/progress.h"

#include <unistd.h>

#include <cstdio>
#include <string>
#include <utility>

namespace tensorwire::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

bool progress_is_shown = false;

}  // namespace

Progress::Progress(std::string_view verb, std::size_t total)
    : verb_(verb), total_(total), on_terminal_(isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() { erase(); }

void Progress::advance() {
  ++begun_;
  if (!on_terminal_ || std::chrono::steady_clock::now() < next_update_) return;
  next_update_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  std::string line = std::string(erase_line).append(verb_) + " tensor " + std::to_string(begun_);
  if (total_ != 0) line += " of " + std::to_string(total_);
  std::fputs(line.c_str(), stderr);
  progress_is_shown = true;
}

OnProgress Progress::listener() {
  return [this](std::size_t done, std::size_t total) {
    begun_ = done;
    total_ = total;
    if (done < total) advance();
    return Result<void>();
  };
}

void Progress::erase() {
  if (std::exchange(progress_is_shown, false)) std::fputs(erase_line, stderr);
}

}  // namespace tensorwire::cli
