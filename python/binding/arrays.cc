#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <cstdint>
#include <memory>

namespace tensorwire::python {
namespace {

constexpr std::size_t plain_dtype_count = static_cast<std::size_t>(DType::variant);

PyArrayObject* as_ndarray(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

nb::object call_package(const char* function, nb::handle argument) {
  return nb::module_::import_("tensorwire._arrays").attr(function)(argument);
}

// Each NumPy dtype is looked up on first use, and kept until the process ends.
std::array<PyObject*, plain_dtype_count> numpy_dtypes{};

PyArray_Descr* new_reference_to(DType dtype) {
  return reinterpret_cast<PyArray_Descr*>(to_numpy_dtype(dtype).release().ptr());
}

int sub_byte_bits(DType dtype) {
  if (dtype == DType::int4 || dtype == DType::uint4 || dtype == DType::float4_e2m1fn) return 4;
  return dtype == DType::int2 || dtype == DType::uint2 ? 2 : 0;
}

// The library repeats the sign of a small integer in the spare bits of its byte, and ml_dtypes
// leaves them zero.
bool differs_in_spare_bits(DType dtype) { return dtype == DType::int4 || dtype == DType::int2; }

Tensor with_spare_bits(const StridedView& view, bool repeat_sign) {
  Tensor tensor = to_tensor(view).value();
  const int spare = 8 - sub_byte_bits(view.dtype());
  for (std::byte& byte : tensor.bytes()) {
    const std::byte top = byte << spare;
    byte =
        repeat_sign ? static_cast<std::byte>(static_cast<std::int8_t>(top) >> spare) : top >> spare;
  }
  return tensor;
}

Shape shape_of(PyArrayObject* array) {
  return std::span(PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array)));
}

// Gives nothing if the elements are byte-swapped, or are not a whole number of elements apart.
std::optional<Shape> element_strides_of(PyArrayObject* array) {
  if (!PyArray_ISNOTSWAPPED(array)) return std::nullopt;
  const npy_intp size = PyArray_ITEMSIZE(array);
  Shape strides;
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    if (PyArray_STRIDE(array, axis) % size != 0) return std::nullopt;
    strides.push_back(PyArray_STRIDE(array, axis) / size);
  }
  return strides;
}

DType dtype_of_array(PyArrayObject* array) {
  return dtype_from(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
}

nb::object row_major_copy_if_needed(PyArrayObject* array, DType dtype) {
  return checked(
      PyArray_FromArray(array, new_reference_to(dtype), NPY_ARRAY_CARRAY_RO | NPY_ARRAY_FORCECAST));
}

std::string_view characters_of(PyObject* element) {
  Py_ssize_t size = 0;
  const char* start = nullptr;
  if (element != nullptr && PyBytes_Check(element)) {
    PyBytes_AsStringAndSize(element, const_cast<char**>(&start), &size);
  } else if (element != nullptr && PyUnicode_Check(element)) {
    start = PyUnicode_AsUTF8AndSize(element, &size);
  } else {
    raise(PyExc_TypeError, std::string("expected bytes or str in an object array, found ") +
                               nb::inst_name(element != nullptr ? element : Py_None).c_str());
  }
  if (start == nullptr) throw nb::python_error();
  return {start, static_cast<std::size_t>(size)};
}

std::span<PyObject*> objects_in(nb::handle array) {
  return {static_cast<PyObject**>(PyArray_DATA(as_ndarray(array))),
          static_cast<std::size_t>(PyArray_SIZE(as_ndarray(array)))};
}

Tensor strings_in(PyArrayObject* array) {
  const nb::object objects = row_major_copy_if_needed(array, DType::string);
  std::vector<std::string_view> strings;
  strings.reserve(objects_in(objects).size());
  for (PyObject* element : objects_in(objects)) strings.push_back(characters_of(element));
  return Tensor::from_strings(strings, shape_of(array)).value();
}

// With no `data`, NumPy allocates.
nb::object new_array(DType dtype, const Shape& shape, const Shape& strides, const void* data,
                     int flags) {
  static_assert(std::is_same_v<npy_intp, Shape::value_type>);
  PyObject* const array = PyArray_NewFromDescr(
      &PyArray_Type, new_reference_to(dtype), static_cast<int>(shape.rank()), shape.data(),
      strides.rank() == 0 ? nullptr : strides.data(), const_cast<void*>(data), flags, nullptr);
  if (array != nullptr || PyErr_ExceptionMatches(PyExc_ValueError) == 0) return checked(array);
  const nb::python_error refusal;
  throw Exception(
      {ErrorCode::unsupported, 0,
       "NumPy cannot hold a tensor of this shape: " + text_from(nb::str(refusal.value()))});
}

nb::object array_of_strings(const TensorView& tensor) {
  nb::object array = new_array(DType::string, tensor.shape(), {}, nullptr, 0);
  PyObject** element = objects_in(array).data();
  for (const std::string_view text : tensor.strings().value()) {
    *element++ = checked(PyBytes_FromStringAndSize(text.data(), std::ssize(text))).release().ptr();
  }
  return array;
}

bool may_overlap(PyArrayObject* array, Bytes bytes) {
  auto low = reinterpret_cast<std::intptr_t>(PyArray_DATA(array));
  auto high = low + PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < PyArray_NDIM(array); ++axis) {
    const npy_intp reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
    (reach < 0 ? low : high) += reach;
  }
  const auto start = reinterpret_cast<std::intptr_t>(bytes.data());
  return start < high && low < start + std::ssize(bytes);
}

// NumPy has no quantized integers, so an array of plain ones takes those too.
Result<Shape> read_plain_or_quantized(StridedBuffer buffer, const ReadInto& read_into) {
  const auto is_mismatch = [](const Result<Shape>& outcome) {
    return !outcome && outcome.error().code == ErrorCode::type_mismatch;
  };
  Result<Shape> plain = read_into(buffer);
  if (!is_mismatch(plain)) return plain;
  const auto quantized = parse_dtype(std::string("q").append(to_string(buffer.dtype)));
  if (!quantized) return plain;
  buffer.dtype = *quantized;
  Result<Shape> other = read_into(buffer);
  return is_mismatch(other) ? plain : other;
}

}  // namespace

void bind_arrays(nb::module_& module) {
  if (_import_array() < 0) throw nb::python_error();
  module.def("from_dlpack", from_dlpack);
}

DType dtype_from(nb::handle dtype) {
  for (std::size_t i = 0; i < plain_dtype_count; ++i) {
    // A quantized dtype shares its NumPy dtype with a plain integer, which comes before it.
    if (numpy_dtypes[i] == dtype.ptr()) return static_cast<DType>(i);
  }
  const auto plain_dtype_named = [](nb::handle name) {
    const auto parsed = parse_dtype(text_from(name));
    return parsed < DType::variant ? parsed : std::nullopt;
  };
  auto found = nb::isinstance<nb::str>(dtype) ? plain_dtype_named(dtype) : std::nullopt;
  if (!found) found = plain_dtype_named(call_package("dtype_name", dtype));
  if (!found) raise(PyExc_TypeError, "no tensor can have the dtype " + text_from(nb::repr(dtype)));
  to_numpy_dtype(*found);  // The loop above finds it next time.
  return *found;
}

nb::object to_numpy_dtype(DType dtype) {
  if (dtype >= DType::variant) return nb::none();
  if (dtype >= DType::qint8 && dtype <= DType::qint32) dtype = storage_dtype(dtype);
  PyObject*& known = numpy_dtypes[static_cast<std::size_t>(dtype)];
  if (known == nullptr) {
    known = call_package("dtype_named", to_str(to_string(dtype))).release().ptr();
  }
  return nb::borrow(known);
}

nb::object to_tuple(const Shape& shape) {
  nb::list sizes;
  for (const std::int64_t size : shape) sizes.append(size);
  return nb::tuple(sizes);
}

nb::object array_over(DType dtype, const Shape& shape, const Shape& strides, const void* data,
                      nb::handle owner, Access access) {
  // An empty tensor may have no address, and NumPy would take that as a wish for new memory.
  alignas(Tensor::alignment) static std::byte nowhere;
  nb::object array = new_array(dtype, shape, strides, data != nullptr ? data : &nowhere,
                               access == Access::writable ? NPY_ARRAY_WRITEABLE : 0);
  if (PyArray_SetBaseObject(as_ndarray(array), owner.inc_ref().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::object to_array(SharedTensor tensor, Access access) {
  if (tensor.dtype() == DType::string) return array_of_strings(tensor);
  if (differs_in_spare_bits(tensor.dtype())) {
    const auto count = tensor.bytes().size();
    const auto flat = StridedView::of(tensor.dtype(), {count}, {1}, tensor.bytes().data()).value();
    Tensor cleared = with_spare_bits(flat, false);
    cleared.reshape(tensor.shape()).value();
    tensor = std::move(cleared);
  }
  using Owner = std::shared_ptr<const void>;
  const nb::capsule owner(new Owner(tensor.owner()),
                          [](void* held) noexcept { delete static_cast<Owner*>(held); });
  return array_over(tensor.dtype(), tensor.shape(), {}, tensor.bytes().data(), owner, access);
}

nb::dict to_arrays(const NamedTensors& tensors, Access access) {
  nb::dict arrays;
  for (const auto& [name, tensor] : tensors) arrays[to_str(name)] = to_array(tensor, access);
  return arrays;
}

InputArray::InputArray(nb::handle object)
    : array_(PyArray_Check(object.ptr()) ? nb::borrow(object) : call_package("as_array", object)) {
  const DType dtype = dtype_of_array(as_ndarray(array_));
  if (dtype == DType::string) {
    rows_ = strings_in(as_ndarray(array_));
    size_ = rows_.bytes().size() + rows_.shape().element_count();
    return;
  }
  if (!element_strides_of(as_ndarray(array_))) {
    array_ = checked(PyArray_CastToType(as_ndarray(array_), new_reference_to(dtype), 0));
  }
  PyArrayObject* const array = as_ndarray(array_);
  size_ = static_cast<std::size_t>(PyArray_NBYTES(array));
  auto view = StridedView::of(dtype, shape_of(array), element_strides_of(array).value(),
                              PyArray_DATA(array));
  if (sub_byte_bits(dtype) != 0) {
    rows_ = with_spare_bits(view.value(), differs_in_spare_bits(dtype));
  } else if (view.value().is_row_major()) {
    // The library copies a tensor that has no owner. This one's real owner is `array_`.
    static const auto borrowed = std::make_shared<char>();
    const Bytes bytes(static_cast<const std::byte*>(view->data()), size_);
    rows_ = SharedTensor(TensorView::of(dtype, view->shape(), bytes).value(), borrowed);
  } else {
    strided_ = std::move(*view);
  }
}

SharedTensor InputArray::rows() const {
  if (!strided_) return rows_;
  return without_gil_if_large(size_, [&] { return to_tensor(*strided_); }).value();
}

InputArrays::InputArrays(nb::handle mapping) {
  if (!nb::hasattr(mapping, "items")) {
    raise(PyExc_TypeError, std::string("expected a mapping of names to arrays, found ") +
                               nb::inst_name(mapping).c_str());
  }
  for (const nb::handle item : mapping.attr("items")()) {
    std::string name = text_from(item[0]);
    try {
      arrays_.emplace_back(item[1]);
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
      raise(PyExc_TypeError,
            text_from(nb::repr(item[0])) + ": " + text_from(nb::str(error.value())));
    }
    size_ += arrays_.back().size();
    tensors_.set(std::move(name), arrays_.back().rows());
  }
}

void fill_array(nb::handle out, Bytes input, const ReadInto& read_into,
                const std::function<Result<Tensor>()>& read) {
  const nb::object held =
      PyArray_Check(out.ptr()) ? nb::borrow(out) : call_package("as_destination", out);
  PyArrayObject* const array = as_ndarray(held);
  if (PyArray_FailUnlessWriteable(array, "`out`") < 0) throw nb::python_error();
  const DType dtype = dtype_of_array(array);
  if (dtype == DType::string && PyArray_TYPE(array) != NPY_OBJECT) {
    raise(PyExc_TypeError, "expected an object array as `out`, since others would cut strings");
  }
  const auto size = static_cast<std::size_t>(PyArray_NBYTES(array));
  const Shape shape = shape_of(array);
  const auto strides = element_strides_of(array);
  if (strides && dtype != DType::string && !differs_in_spare_bits(dtype) &&
      !may_overlap(array, input)) {
    const StridedBuffer buffer{dtype, shape, *strides, PyArray_DATA(array)};
    without_gil_if_large(size, [&] { return read_plain_or_quantized(buffer, read_into); }).value();
    return;
  }
  Tensor tensor = without_gil_if_large(size, read).value();
  if (!to_numpy_dtype(tensor.dtype()).is(to_numpy_dtype(dtype)) || tensor.shape() != shape) {
    const auto described = [](DType type, const Shape& sizes) {
      return std::string(to_string(type)).append(" ").append(to_string(sizes));
    };
    throw Exception({ErrorCode::type_mismatch, 0,
                     "the tensor is " + described(tensor.dtype(), tensor.shape()) +
                         ", but `out` is " + described(dtype, shape)});
  }
  const nb::object values = to_array(std::move(tensor));
  if (PyArray_CopyInto(array, as_ndarray(values)) < 0) throw nb::python_error();
}

}  // namespace tensorwire::python
