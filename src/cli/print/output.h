#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/text.h"
#include "tensorwire/error.h"

namespace tensorwire::cli {

using detail::model::escaped;
using detail::model::json_string;

/// Writes to standard output. This and flush_output throw Exception if that fails.
void print(std::string_view text);
void flush_output();

/// The error's message, with any option named as the command's flag.
std::string message_of(const Error& error);

/// Writes a line to standard error, after the command's name.
void tell(std::string_view message);

/// Says how many tensors a command left out, if any, for having no plain values.
void tell_skipped(std::size_t count);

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
