#include <nanobind/ndarray.h>

#include <algorithm>
#include <cstdint>

#include "arrays.h"

// NumPy's own from_dlpack knows none of the dtypes of ml_dtypes, such as bfloat16.
namespace tensorwire::python {
namespace {

// The two structs that a DLPack capsule may hold.
struct LegacyCapsule {
  nb::dlpack::dltensor tensor;
  void* context;
  void (*deleter)(LegacyCapsule*);
};

struct VersionedCapsule {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  void* context;
  void (*deleter)(VersionedCapsule*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

constexpr std::uint64_t read_only_flag = 1;
constexpr std::uint64_t sub_byte_is_padded_flag = 4;

DType dtype_of_dlpack(nb::dlpack::dtype type, std::uint64_t flags) {
  using Code = nb::dlpack::dtype_code;
  const std::string bits = std::to_string(type.bits);
  std::string name;
  switch (static_cast<Code>(type.code)) {
    case Code::Int: name = "int" + bits; break;
    case Code::UInt: name = "uint" + bits; break;
    case Code::Float: name = "float" + bits; break;
    case Code::Bfloat: name = "bfloat" + bits; break;
    case Code::Complex: name = "complex" + bits; break;
    case Code::Bool: name = type.bits == 8 ? "bool" : ""; break;
    case Code::Float8_E4M3B11FNUZ: name = "float" + bits + "_e4m3b11fnuz"; break;
    case Code::Float8_E4M3FN: name = "float" + bits + "_e4m3fn"; break;
    case Code::Float8_E4M3FNUZ: name = "float" + bits + "_e4m3fnuz"; break;
    case Code::Float8_E5M2: name = "float" + bits + "_e5m2"; break;
    case Code::Float8_E5M2FNUZ: name = "float" + bits + "_e5m2fnuz"; break;
    case Code::Float8_E8M0FNU: name = "float" + bits + "_e8m0fnu"; break;
    case Code::Float4_E2M1FN: name = "float" + bits + "_e2m1fn"; break;
    default: break;
  }
  const auto dtype = parse_dtype(name);
  if (!dtype || type.lanes != 1) {
    raise(PyExc_TypeError, "no tensor can have DLPack's type " + std::to_string(type.code) +
                               " of " + bits + " bits and " + std::to_string(type.lanes) +
                               " lanes");
  }
  if (type.bits < 8 && (flags & sub_byte_is_padded_flag) == 0) {
    raise(PyExc_TypeError, "expected one " + name + " element to a byte, found them packed");
  }
  return *dtype;
}

nb::object array_over_dlpack(const nb::dlpack::dltensor& tensor, std::uint64_t flags,
                             nb::handle owner) {
  constexpr std::int32_t cuda_pinned_memory = 3;
  const std::int32_t device = tensor.device.device_type;
  if (device != nb::device::cpu::value && device != cuda_pinned_memory) {
    raise(PyExc_TypeError, "expected a tensor in the CPU's memory, found one on another device");
  }
  const DType dtype = dtype_of_dlpack(tensor.dtype, flags);
  const Shape shape = std::span(tensor.shape, static_cast<std::size_t>(std::max(tensor.ndim, 0)));
  // PyTorch exports tensors that have a shape and no memory, such as its fake ones.
  if (tensor.data == nullptr && shape.element_count() != 0) {
    raise(PyExc_TypeError, "expected a tensor with values, found one that has no memory");
  }
  Shape strides;
  for (std::size_t axis = 0; tensor.strides != nullptr && axis < shape.rank(); ++axis) {
    const auto size = static_cast<std::int64_t>(element_size(dtype));
    strides.push_back(shape[axis] > 1 ? tensor.strides[axis] * size : size);
  }
  return array_over(dtype, shape, strides,
                    static_cast<std::byte*>(tensor.data) + tensor.byte_offset, owner,
                    (flags & read_only_flag) != 0 ? Access::read_only : Access::writable);
}

// A consumer renames the capsule, and from then on it is the one that calls the deleter.
template <class Managed>
nb::capsule take_over(nb::handle capsule, const char* name, const char* used_name) {
  void* const managed = PyCapsule_GetPointer(capsule.ptr(), name);
  if (managed == nullptr || PyCapsule_SetName(capsule.ptr(), used_name) != 0) {
    throw nb::python_error();
  }
  return {managed, [](void* held) noexcept {
            auto* const own = static_cast<Managed*>(held);
            if (own->deleter != nullptr) own->deleter(own);
          }};
}

}  // namespace

nb::object from_dlpack(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    const nb::capsule owner = take_over<LegacyCapsule>(capsule, "dltensor", "used_dltensor");
    return array_over_dlpack(static_cast<LegacyCapsule*>(owner.data())->tensor, 0, owner);
  }
  const nb::capsule owner =
      take_over<VersionedCapsule>(capsule, "dltensor_versioned", "used_dltensor_versioned");
  const auto& managed = *static_cast<VersionedCapsule*>(owner.data());
  if (managed.major_version != 1) {
    raise(PyExc_BufferError, "expected DLPack 1, found " + std::to_string(managed.major_version));
  }
  return array_over_dlpack(managed.tensor, managed.flags, owner);
}

}  // namespace tensorwire::python
