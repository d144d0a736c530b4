#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "tensorwire/tensorwire.h"

// What all files of the module tensorwire._native share. That module is private: the package beside
// it has the documented names, and _native.pyi has the types.
namespace tensorwire::python {

namespace nb = nanobind;

void bind_tensors(nb::module_& module);
void bind_messages(nb::module_& module);
void bind_weights(nb::module_& module);
void bind_records(nb::module_& module);
void bind_requests(nb::module_& module);

/// Sets a Python exception of the given type, and throws.
[[noreturn]] void raise(PyObject* type, const std::string& message);

/// Owns the result of a call into Python's C API, or throws the exception that the call has set.
nb::object checked(PyObject* result);

/// Names come from files, and need not be UTF-8. As in Python's own file names, any other byte
/// travels as a lone surrogate, so a name that was read can be written again.
nb::object to_str(std::string_view text);
std::string text_from(nb::handle str);

/// Takes str, bytes or os.PathLike.
std::filesystem::path path_from(nb::handle path);

/// The exception that tensorwire._errors makes of an Error.
nb::object exception_for(const Error& error);

/// The bytes of any object that has a contiguous buffer. The object cannot be resized meanwhile.
class HeldBytes {
 public:
  explicit HeldBytes(nb::handle object);
  HeldBytes(const HeldBytes&) = delete;
  HeldBytes& operator=(const HeldBytes&) = delete;
  ~HeldBytes() { PyBuffer_Release(&buffer_); }

  Bytes bytes() const {
    return {static_cast<const std::byte*>(buffer_.buf), static_cast<std::size_t>(buffer_.len)};
  }

 private:
  Py_buffer buffer_{};
};

/// A new bytes object, and its memory for the caller to fill.
struct NewBytes {
  explicit NewBytes(std::size_t size);

  nb::object object;
  std::span<std::byte> memory;
};

/// Python ends a daemon thread that asks for the GIL while the process exits. It does that by
/// unwinding the stack, which aborts in C++ code, so such a thread sleeps for good instead.
template <class Take>
auto take_gil(Take take) noexcept {
  try {
    return take();
  } catch (...) {
    while (true) pause();
  }
}

/// Gives up the GIL for as long as it lives.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    take_gil([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

/// Returns `work()`, which must not touch Python, and lets other threads run meanwhile.
template <class Work>
auto without_gil(Work work) {
  const ReleasedGil released;
  return work();
}

/// Work on fewer bytes than this keeps the GIL, since getting it back from a busy thread takes a
/// thousand times as long as that work does.
inline constexpr std::size_t large_work = std::size_t{32} << 10;

template <class Work>
auto without_gil_if_large(std::size_t size, Work work) {
  return size < large_work ? work() : without_gil(work);
}

}  // namespace tensorwire::python
