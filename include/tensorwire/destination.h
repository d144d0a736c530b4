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
  void (*resize)(void* array, const Shape& shape);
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
    std::same_as<D, Tensor&> || std::same_as<std::remove_cvref_t<D>, Buffer> ||
    ArrayDestination<D> || (ElementRange<D> && Writable<D> && std::ranges::borrowed_range<D>);

inline Destination destination_of(Tensor& tensor) noexcept {
  return {.kind = Destination::Kind::tensor, .object = &tensor};
}

inline Destination destination_of(Buffer buffer) noexcept {
  return {.kind = Destination::Kind::buffer, .dtype = buffer.dtype, .memory = buffer.bytes};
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
