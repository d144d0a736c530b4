#pragma once

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "tensorwire/export.h"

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

struct Error {
  ErrorCode code;
  /// Where the field or value at fault starts in the input; 0 if the fault has no place.
  std::size_t offset;
  /// One line that names the cause. Text taken from the input is escaped.
  std::string message;
};

namespace detail {

/// Returns `error`, and notes for this thread that it is about the tensor whose memory is at
/// `subject`. That is how a service tells a fault of the request from the same fault of its own.
TENSORWIRE_API Error blame(const void* subject, Error error) noexcept;

/// The subject of the newest of this thread's recent blames that `error` is, with or without
/// context before its message; otherwise null.
TENSORWIRE_API const void* subject_of(const Error& error) noexcept;

}  // namespace detail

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
