#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "tensorwire/result.h"

namespace tensorwire::cli {

inline constexpr int bad_input_status = 1;
inline constexpr int bad_usage_status = 2;

/// Ends the command. Text from a file must have been made printable.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, int status = bad_input_status)
      : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

/// Ends the command with a message that will follow the input file's name.
[[noreturn]] void refuse_input(std::string message);

/// Ends the command with the error of a call that names its own file, such as save.
void require(const Result<void>& result);

/// The library's message, with the command's options in place of the library's.
std::string in_command_terms(const Error& error);

/// Reads "cannot <action>: <what errno says>".
std::string cannot(std::string_view action);

}  // namespace tensorwire::cli
