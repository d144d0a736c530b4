#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tensorwire/text.h"

namespace tensorwire::cli {

/// Writes to standard output. This and flush_output throw Failure if that fails.
void print(std::string_view text);
void flush_output();

/// Writes a line to standard error, after the command's name.
void tell(std::string_view message);

/// Says how many tensors a command left out, if any, for having no plain values.
void tell_skipped(std::size_t count);

/// The sizes that a file claims may add up to more than a size_t holds, so the sum stops there.
inline std::size_t sum_of_sizes(std::size_t a, std::size_t b) {
  return a + b < a ? SIZE_MAX : a + b;
}

/// Such as "12 B" or "1.5 MiB".
std::string size_text(std::size_t bytes);

/// Such as "1 tensor" or "2 tensors".
std::string count_text(std::size_t count, std::string_view noun);

/// One JSON object on one line.
class JsonObject {
 public:
  /// `value` is JSON already.
  void add(std::string_view key, std::string_view value) {
    members_.append(members_.empty() ? "\"" : ", \"").append(key).append("\": ").append(value);
  }

  std::string text() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace tensorwire::cli
