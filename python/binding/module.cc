#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <vector>

#include "arrays.h"
#include "binding.h"

// The command's own code is linked into this module, so that a wheel holds the libraries once.
namespace tensorwire::cli {
int run(int argc, char** argv);
}

namespace tensorwire::python {
namespace {

// An option has the same name in Python as its C++ member, except that `convert_to` is `dtype`.
std::string_view python_name_of(Option option) {
  if (option == Option::convert_to) return "dtype";
  std::string_view name = to_string(option);
  if (name.starts_with('`')) name = name.substr(1, name.size() - 2);
  return name.substr(name.rfind(':') + 1);
}

void translate_exception(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Exception& exception) {
    const nb::object made = exception_for(exception.error());
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

int run_command(nb::handle arguments) {
  std::vector<std::string> words;
  for (const nb::handle argument : arguments) words.push_back(path_from(argument).native());
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  return without_gil([&] { return cli::run(static_cast<int>(words.size()), argv.data()); });
}

}  // namespace

void raise(PyObject* type, const std::string& message) {
  PyErr_SetObject(type, to_str(message).ptr());
  throw nb::python_error();
}

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object to_str(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string text_from(nb::handle str) {
  if (!nb::isinstance<nb::str>(str)) {
    raise(PyExc_TypeError, std::string("expected a str, found ") + nb::inst_name(str).c_str());
  }
  const auto bytes = nb::borrow<nb::bytes>(
      checked(PyUnicode_AsEncodedString(str.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

std::filesystem::path path_from(nb::handle path) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), &bytes) == 0) throw nb::python_error();
  return nb::steal<nb::bytes>(bytes).c_str();
}

nb::object exception_for(const Error& error) {
  const std::string option(python_name_of(error.option));
  return nb::module_::import_("tensorwire._errors")
      .attr("exception_for")(to_str(error.message_with('`' + option + '`')), to_string(error.code),
                             error.offset, to_str(error.tensor), error.system_error, option,
                             error.whose == Whose::own ? "own" : "request");
}

HeldBytes::HeldBytes(nb::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_SIMPLE) != 0) throw nb::python_error();
}

NewBytes::NewBytes(std::size_t size)
    : object(checked(PyBytes_FromStringAndSize(nullptr, static_cast<Py_ssize_t>(size)))),
      memory(reinterpret_cast<std::byte*>(PyBytes_AsString(object.ptr())), size) {}

}  // namespace tensorwire::python

NB_MODULE(_native, module) {
  using namespace tensorwire::python;
  // A daemon thread or a traceback may well keep one of our objects until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_exception);
  module.attr("version") = TENSORWIRE_VERSION;
  module.def("run_command", run_command);
  module.def("active_kernels", [] { return tensorwire::active_kernels(); });
  module.def("available_kernels", [] { return tensorwire::available_kernels(); });
  module.def("release_memory", [] { tensorwire::release_memory(); });
  bind_arrays(module);
  bind_tensors(module);
  bind_messages(module);
  bind_weights(module);
  bind_records(module);
  bind_requests(module);
}
