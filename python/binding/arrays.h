#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "binding.h"

// Between the library's tensors and NumPy's arrays. Only arrays.cc uses NumPy's C API.
namespace tensorwire::python {

void bind_arrays(nb::module_& module);

/// Takes one of our dtype names, or anything that numpy.dtype takes.
DType dtype_from(nb::handle dtype);

/// Gives None for a dtype that has no plain values, such as variant.
nb::object to_numpy_dtype(DType dtype);

nb::object to_tuple(const Shape& shape);

/// The members of the package's TensorInfo, in its order.
nb::object to_tuple(const TensorInfo& info);

enum class Access : bool { read_only, writable };

/// An array that shares the tensor's memory, and keeps it alive. Strings are copied.
nb::object to_array(SharedTensor tensor, Access access = Access::writable);
nb::dict to_arrays(const NamedTensors& tensors, Access access = Access::writable);

/// An array over memory that `owner` keeps alive. `strides` counts bytes, and is empty for
/// row-major order.
nb::object array_over(DType dtype, const Shape& shape, const Shape& strides, const void* data,
                      nb::handle owner, Access access);

/// An array over the memory of a capsule that `__dlpack__` gave.
nb::object from_dlpack(nb::handle capsule);

/// The elements of anything that the package takes as a tensor, where they lie if the library can
/// read them there. It must be made and destroyed with the GIL, and may be used without.
class InputArray {
 public:
  explicit InputArray(nb::handle object);

  /// Returns `use(view)`, for a TensorView or a StridedView.
  template <class Use>
  auto visit(Use use) const {
    return strided_ ? use(*strided_) : use(rows_.view());
  }

  /// Roughly the bytes that the elements take.
  std::size_t size() const { return size_; }

  /// The elements in row-major order, which takes a copy if they are in another. It is valid for as
  /// long as this object is.
  SharedTensor rows() const;

 private:
  nb::object array_;
  SharedTensor rows_;
  std::optional<StridedView> strided_;
  std::size_t size_ = 0;
};

/// A mapping of names to such inputs, on the same terms.
class InputArrays {
 public:
  explicit InputArrays(nb::handle mapping);

  const NamedTensors& tensors() const { return tensors_; }
  std::size_t size() const { return size_; }

 private:
  std::vector<InputArray> arrays_;
  NamedTensors tensors_;
  std::size_t size_ = 0;
};

using ReadInto = std::function<Result<Shape>(const StridedBuffer&)>;

/// Fills the caller's array `out`. It calls `read_into` with that array's own memory, or else, if
/// the library cannot write there or that would overwrite `input`, copies the tensor of `read`.
void fill_array(nb::handle out, Bytes input, const ReadInto& read_into,
                const std::function<Result<Tensor>()>& read);

}  // namespace tensorwire::python
