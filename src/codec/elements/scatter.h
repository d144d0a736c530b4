#pragma once

#include <cstddef>

#include "core/status.h"
#include "tensorwire/types/input.h"
#include "tensorwire/types/shape.h"

namespace tensorwire::detail::codec {

/// Where a tensor's elements go, taken in row-major order.
struct Placement {
  /// One after the other.
  Placement(std::byte* start = nullptr) : data(start) {}

  /// Strides are in elements. Axes that lie as one become one, and none is left if all do.
  Placement(std::byte* start, const Shape& shape, const Shape& element_strides);

  bool is_contiguous() const { return sizes.rank() == 0; }

  /// Where the element with this row-major index goes.
  std::byte* address_of(std::size_t index, std::size_t element_size) const;

  /// The stride of each axis of `shape`, which must be the one that this was made for.
  Shape strides_of(const Shape& shape) const;

  std::byte* data;
  Shape sizes;
  Shape strides;
};

/// Checks an array that a caller describes, so that no offset in it overflows. Returns the size of
/// its elements.
Result<std::size_t> check_strides(DType dtype, const Shape& shape, const Shape& strides,
                                  const void* data);

/// From the lowest byte of any element of a checked array to the highest.
Bytes extent_of(const void* data, const Shape& shape, const Shape& strides,
                std::size_t element_size);

/// Copies `count` elements, from index `first` on, to their places, which are not contiguous.
void scatter(const std::byte* elements, std::size_t element_size, std::size_t first,
             std::size_t count, const Placement& to);

/// How many elements are best gathered for each call of scatter. They fit the second-level cache.
std::size_t scatter_tile_elements(const Placement& to, std::size_t element_size);

}  // namespace tensorwire::detail::codec
