#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "tensorwire/detail/export.h"

namespace tensorwire {

enum class ErrorCode {
  malformed,         ///< The bytes are not protobuf (or not .npy).
  invalid_tensor,    ///< They are, but the dtype, shape and values do not make a tensor.
  lossy,             ///< Values would be thrown away or changed.
  unsupported,       ///< No plain data, no such conversion, or no such dtype in the format.
  type_mismatch,     ///< The element type or rank asked for is not the tensor's.
  limit_exceeded,    ///< A member of Limits, or protobuf's 2 GiB.
  buffer_too_small,  ///< The caller's buffer cannot hold the result.
  not_viewable,      ///< The values cannot be used where they lie.
  not_found,         ///< A path or a name leads to no tensor.
  out_of_memory,
  io,  ///< The system refused to read or write a file.
};

/// The enumerator's name, such as "invalid_tensor".
TENSORWIRE_API std::string_view to_string(ErrorCode code) noexcept;

/// An option that an error can point to, because setting it would let the call through.
enum class Option : std::uint8_t {
  none,
  lenient,
  convert_to,
  out_of_range,
  max_decoded_bytes,
  max_fill_bytes,
  max_depth,
  max_tensors,
  max_record_bytes,
  external_data_dir,
  type,
  descriptor_set,
  exclude,
  convert,
};

/// How messages spell the option, such as "Limits::max_depth".
TENSORWIRE_API std::string_view to_string(Option option) noexcept;

/// Whose tensor an error is about. A service tells its client of a fault in the request, and keeps
/// every other fault to itself.
enum class Whose : std::uint8_t { own, request };

struct TENSORWIRE_API Error {
  ErrorCode code;
  /// Where the field or value at fault starts in the input; 0 if the fault has no place.
  std::size_t offset;
  /// One line that names the cause. Text taken from the input is escaped.
  std::string message;
  /// The name of the tensor at fault, or its path if it has no name. It is not escaped.
  std::string tensor{};
  /// The system's `errno`, if a system call failed, and otherwise 0.
  int system_error = 0;
  /// The option that would help, and the place in `message` where it is named.
  Option option = Option::none;
  std::uint32_t option_place = 0;
  Whose whose = Whose::own;

  /// The message with `spelling` in place of the option's C++ name, for a program that offers the
  /// option under a name of its own.
  std::string message_with(std::string_view spelling) const;
};

/// What Result::value() throws when there is no value. Nothing else throws it.
class TENSORWIRE_API Exception : public std::runtime_error {
 public:
  explicit Exception(Error error) : std::runtime_error(error.message), error_(std::move(error)) {}

  const Error& error() const noexcept { return error_; }

 private:
  Error error_;
};

namespace detail {

/// Throws Exception; with -fno-exceptions, prints the error and aborts.
[[noreturn]] inline void raise(const Error& error) {
#ifdef __cpp_exceptions
  throw Exception(error);
#else
  std::fprintf(stderr, "tensorwire: %s\n", error.message.c_str());
  std::abort();
#endif
}

}  // namespace detail

}  // namespace tensorwire
