#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "arrays.h"
#include "binding.h"
#include "tensorwire/records.h"

// Keyword arguments, read into the members of the library's option structs.
namespace tensorwire::python {

/// A dict of the items of any mapping.
nb::dict dict_from(nb::handle mapping);

// Each of these sets `out` from a Python value, or raises TypeError or ValueError.
void assign(nb::handle value, bool& out);
void assign(nb::handle value, std::string& out);
void assign(nb::handle value, std::filesystem::path& out);
void assign(nb::handle value, std::vector<std::string>& out);
void assign(nb::handle value, std::map<std::string, std::string>& out);
void assign(nb::handle value, Shape& out);
void assign(nb::handle value, DType& out);
void assign(nb::handle value, Dialect& out);
void assign(nb::handle value, Encoding& out);
void assign(nb::handle value, OutOfRange& out);
void assign(nb::handle value, Compression& out);

template <std::integral Integer>
void assign(nb::handle value, Integer& out) {
  using Range = std::numeric_limits<Integer>;
  if (!nb::try_cast(checked(PyNumber_Index(value.ptr())), out)) {
    raise(PyExc_ValueError, "expected a number from " + std::to_string(Range::min()) + " to " +
                                std::to_string(Range::max()));
  }
}

template <class T>
void assign(nb::handle value, std::optional<T>& out) {
  assign(value, out.emplace());
}

class Keywords {
 public:
  explicit Keywords(nb::handle dict) : dict_(nb::borrow<nb::dict>(dict)), left_(dict_.size()) {}

  /// The value of a keyword, which then counts as known. It is null if it is absent or None.
  nb::object take(const char* name);

  /// Sets `member`, unless the keyword is absent or None. An error names the keyword.
  template <class T>
  Keywords& read(const char* name, T& member) {
    try {
      if (const nb::object value = take(name); value.is_valid()) assign(value, member);
    } catch (nb::python_error& error) {
      raise_about(name, error);
    }
    return *this;
  }

  /// Each reads the keywords of a TypedDict in _options.py.
  Keywords& read(DecodeOptions& options);
  Keywords& read(EncodeOptions& options);

  /// Raises TypeError if there is a keyword that nothing has taken.
  void finish() const;

 private:
  [[noreturn]] static void raise_about(const char* name, nb::python_error& error);

  nb::dict dict_;
  std::size_t left_;
  std::vector<std::string_view> taken_;
};

/// An options struct, from a dict that holds its keywords and no others.
template <class Options>
Options options_from(nb::handle dict) {
  Options options;
  Keywords(dict).read(options).finish();
  return options;
}

}  // namespace tensorwire::python
