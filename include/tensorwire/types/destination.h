#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>

#include "tensorwire/tensor.h"

// Wherever values are decoded, the destination may be:
//
//  - a Tensor, whose memory is reused, and which is empty after a failure;
//  - a contiguous range of elements, or a Buffer, which is filled from its start, row by row;
//  - a StridedBuffer, whose shape must match;
//  - with tensorwire/eigen.h or eigen_tensor.h, a matrix, array or tensor of either storage order,
//    which is resized, or a Map, Ref or block, whose shape must match. Element (i, j) is the
//    tensor's (i, j), and a row or a column also takes a tensor of rank 1.
//
// All but a Tensor must have the tensor's dtype, after `convert_to`. A fault in the values
// themselves leaves their part of the destination unspecified; any other leaves it as it was.
namespace tensorwire {

/// Memory of any alignment whose element type is known only at run time, such as an engine's own.
struct Buffer {
  DType dtype;
  std::span<std::byte> bytes;
};

/// An array of any storage order that is described at run time, such as a NumPy array. `data`
/// points to the element whose indices are all 0, at any alignment. `strides` has one entry for
/// each axis, counted in elements; they may be negative, but no two elements may share memory.
struct StridedBuffer {
  DType dtype;
  Shape shape;
  Shape strides;
  void* data;
};

namespace detail {

/// An array of any storage order, as it is now.
struct ArrayLayout {
  std::byte* data = nullptr;
  Shape shape;
  Shape strides;  // in elements
  Shape least;    // the sizes that it can be given
  Shape most;
};

struct ArrayAccess {
  ArrayLayout (*layout)(void* array);
  void (*resize)(void* array, const Shape& shape);  // never called if the shape is fixed
  bool is_strided_buffer = false;
};

/// A destination of any kind. It borrows the caller's object.
struct Destination {
  enum class Kind : std::uint8_t { tensor, range, buffer, array };

  Kind kind;
  DType dtype = DType::float32;
  std::span<std::byte> memory{};  // of a range or a buffer
  void* object = nullptr;         // the tensor or the array
  const ArrayAccess* access = nullptr;
};

/// A specialisation has `Scalar`, `owns_elements`, and `layout` and `resize` as ArrayAccess does.
template <class A>
struct ArrayTraits;

template <class D, class Traits = ArrayTraits<std::remove_reference_t<D>>>
concept ArrayDestination =
    Element<typename Traits::Scalar> && (std::is_lvalue_reference_v<D> || !Traits::owns_elements);

/// `D` is as a forwarding reference deduces it. A temporary that owns its elements is none.
template <class D>
concept IsDestination =
    std::same_as<D, Tensor&> || OneOf<std::remove_cvref_t<D>, Buffer, StridedBuffer> ||
    ArrayDestination<D> || (ElementRange<D> && Writable<D> && std::ranges::borrowed_range<D>);

inline Destination destination_of(Tensor& tensor) noexcept {
  return {.kind = Destination::Kind::tensor, .object = &tensor};
}

inline Destination destination_of(Buffer buffer) noexcept {
  return {.kind = Destination::Kind::buffer, .dtype = buffer.dtype, .memory = buffer.bytes};
}

inline Destination destination_of(const StridedBuffer& buffer) noexcept {
  static constexpr ArrayAccess access{
      [](void* object) {
        const auto& array = *static_cast<const StridedBuffer*>(object);
        return ArrayLayout{static_cast<std::byte*>(array.data), array.shape, array.strides,
                           array.shape, array.shape};
      },
      nullptr, true};
  // Only `layout` sees the object, and makes it const again.
  return {Destination::Kind::array, buffer.dtype, {}, const_cast<StridedBuffer*>(&buffer), &access};
}

template <class D>
  requires ArrayDestination<D&> || (ElementRange<D&> && Writable<D&>)
Destination destination_of(D& out) noexcept {
  if constexpr (ArrayDestination<D&>) {
    using Traits = ArrayTraits<D>;
    static constexpr ArrayAccess access{Traits::layout, Traits::resize};
    return {Destination::Kind::array,
            dtype_of<typename Traits::Scalar>,
            {},
            std::addressof(out),
            &access};
  } else {
    return {Destination::Kind::range, dtype_of<std::ranges::range_value_t<D>>,
            std::as_writable_bytes(std::span(std::ranges::data(out), std::ranges::size(out)))};
  }
}

}  // namespace detail
}  // namespace tensorwire
