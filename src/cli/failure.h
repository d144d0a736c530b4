#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "tensorwire/error.h"

namespace tensorwire::cli {

inline constexpr int success_status = 0;
inline constexpr int bad_input_status = 1;
inline constexpr int bad_usage_status = 2;
inline constexpr int different_status = 3;

/// Ends the command, as the Exception of a Result does. Text from a file must have been escaped.
class Failure : public std::runtime_error {
 public:
  explicit Failure(const std::string& message, int status = bad_input_status)
      : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

[[noreturn]] void refuse_usage(const std::string& message);

/// Ends the command with `what`, followed by the system's words for errno.
[[noreturn]] void fail_with_errno(const std::string& what);

/// The error's message, with any option named as the command's flag.
std::string message_of(const Error& error);

/// Counts the bad tensors of a command that goes on to the others.
class Faults {
 public:
  /// Tells the first few. A limit, or want of memory, ends the command instead.
  void report(const Error& error);

  std::size_t count() const { return count_; }

  /// Gives the exit status.
  int finish() const;

 private:
  std::size_t count_ = 0;
};

}  // namespace tensorwire::cli
