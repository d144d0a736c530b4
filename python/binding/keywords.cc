#include "keywords.h"

#include <algorithm>

namespace tensorwire::python {
namespace {

std::string_view name_of(auto choice) { return to_string(choice); }

std::string_view name_of(OutOfRange choice) {
  if (choice == OutOfRange::error) return "error";
  return choice == OutOfRange::clamp ? "clamp" : "round";
}

template <class Enum>
Enum choice_from(nb::handle value, std::initializer_list<Enum> choices) {
  const std::string text = text_from(value);
  std::string names;
  for (const Enum choice : choices) {
    if (name_of(choice) == text) return choice;
    names.append(names.empty() ? "'" : ", '").append(name_of(choice)).append("'");
  }
  raise(PyExc_ValueError, "expected one of " + names + ", found " + text_from(nb::repr(value)));
}

}  // namespace

nb::dict dict_from(nb::handle mapping) {
  return nb::borrow<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(mapping));
}

void assign(nb::handle value, bool& out) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw nb::python_error();
  out = truth != 0;
}

void assign(nb::handle value, std::string& out) { out = text_from(value); }
void assign(nb::handle value, std::filesystem::path& out) { out = path_from(value); }
void assign(nb::handle value, DType& out) { out = dtype_from(value); }

// One str counts as a list of one, and not as its letters.
void assign(nb::handle value, std::vector<std::string>& out) {
  if (nb::isinstance<nb::str>(value)) return out.push_back(text_from(value));
  for (const nb::handle text : value) out.push_back(text_from(text));
}

void assign(nb::handle value, std::map<std::string, std::string>& out) {
  for (const auto [key, text] : dict_from(value)) out[text_from(key)] = text_from(text);
}

void assign(nb::handle value, Shape& out) {
  for (const nb::handle given : value) {
    std::int64_t size = 0;
    assign(given, size);
    out.push_back(size);
  }
}

void assign(nb::handle value, Dialect& out) {
  out = choice_from(value, {Dialect::tensorflow, Dialect::onnx, Dialect::hydrosphere});
}

void assign(nb::handle value, Encoding& out) {
  out =
      choice_from(value, {Encoding::automatic, Encoding::raw, Encoding::typed, Encoding::compact});
}

void assign(nb::handle value, OutOfRange& out) {
  out = choice_from(value, {OutOfRange::error, OutOfRange::clamp, OutOfRange::round});
}

void assign(nb::handle value, Compression& out) {
  out = choice_from(value,
                    {Compression::none, Compression::gzip, Compression::zlib, Compression::snappy});
}

nb::object Keywords::take(const char* name) {
  if (left_ == 0) return {};
  PyObject* const value = PyDict_GetItemString(dict_.ptr(), name);
  if (value == nullptr) return {};
  --left_;
  taken_.emplace_back(name);
  return value == Py_None ? nb::object() : nb::borrow(value);
}

Keywords& Keywords::read(DecodeOptions& options) {
  return read("dtype", options.convert_to)
      .read("dialect", options.dialect)
      .read("out_of_range", options.out_of_range)
      .read("lenient", options.lenient)
      .read("max_decoded_bytes", options.limits.max_decoded_bytes)
      .read("max_fill_bytes", options.limits.max_fill_bytes)
      .read("max_depth", options.limits.max_depth)
      .read("max_tensors", options.limits.max_tensors)
      .read("external_data_dir", options.external_data_dir)
      .read("linked_data_dir", options.linked_data_dir);
}

Keywords& Keywords::read(EncodeOptions& options) {
  return read("encoding", options.encoding)
      .read("dialect", options.dialect)
      .read("dtype", options.convert_to)
      .read("out_of_range", options.out_of_range)
      .read("align", options.align)
      .read("name", options.name);
}

void Keywords::finish() const {
  if (left_ == 0) return;
  for (const auto [key, value] : dict_) {
    if (std::ranges::find(taken_, text_from(key)) == taken_.end()) {
      raise(PyExc_TypeError, "got an unexpected keyword argument " + text_from(nb::repr(key)));
    }
  }
}

void Keywords::raise_about(const char* name, nb::python_error& error) {
  for (PyObject* const type : {PyExc_TypeError, PyExc_ValueError}) {
    if (!error.matches(type)) continue;
    raise(type, std::string("`").append(name).append("`: ") + text_from(nb::str(error.value())));
  }
  throw std::move(error);
}

}  // namespace tensorwire::python
