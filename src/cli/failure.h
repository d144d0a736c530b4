#pragma once

#include <stdexcept>
#include <string>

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

}  // namespace tensorwire::cli
