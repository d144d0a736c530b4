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
  if (!on_terminal_) return;
  show("tensor " + std::to_string(begun_) + (total_ == 0 ? "" : " of " + std::to_string(total_)));
}

OnProgress Progress::listener() {
  if (!on_terminal_) return {};
  return [this](std::size_t done, std::size_t total) {
    show(std::to_string(total == 0 ? 100 : done * 100 / total) + '%');
    return Result<void>();
  };
}

void Progress::show(const std::string& amount) {
  if (std::chrono::steady_clock::now() < next_update_) return;
  next_update_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  std::fputs((std::string(erase_line).append(verb_) + ' ' + amount).c_str(), stderr);
  progress_is_shown = true;
}

void Progress::erase() {
  if (std::exchange(progress_is_shown, false)) std::fputs(erase_line, stderr);
}

}  // namespace tensorwire::cli
