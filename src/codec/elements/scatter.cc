#include "codec/elements/scatter.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "core/dtype_traits.h"
#include "core/tensor_access.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

template <std::size_t Size>
void spread_line(const std::byte* in, std::size_t count, std::byte* out, std::ptrdiff_t stride) {
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(out + static_cast<std::ptrdiff_t>(i) * stride, in + i * Size, Size);
  }
}

std::byte* place_of(std::size_t index, std::size_t size, const Placement& to) {
  std::int64_t offset = 0;
  for (std::size_t axis = to.sizes.rank(); axis-- > 0;) {
    const auto length = static_cast<std::size_t>(to.sizes[axis]);
    offset += static_cast<std::int64_t>(index % length) * to.strides[axis];
    index /= length;
  }
  return to.data + offset * static_cast<std::int64_t>(size);
}

// A line runs along the last axis.
void scatter_lines(const std::byte* in, std::size_t size, std::size_t first, std::size_t count,
                   const Placement& to) {
  constexpr decltype(&spread_line<1>) spreaders[] = {spread_line<1>, spread_line<2>, spread_line<4>,
                                                     spread_line<8>, spread_line<16>};
  const std::size_t last = to.sizes.rank() - 1;
  const auto length = static_cast<std::size_t>(to.sizes[last]);
  while (count != 0) {
    const std::size_t run = std::min(count, length - first % length);
    std::byte* const out = place_of(first, size, to);
    if (to.strides[last] == 1) {
      simd::active().copy(in, run * size, out);
    } else {
      spreaders[std::countr_zero(size)](in, run, out,
                                        to.strides[last] * static_cast<std::ptrdiff_t>(size));
    }
    in += run * size;
    first += run;
    count -= run;
  }
}

// Elements are transposed if they touch along some axis other than the last. A *row* is one step
// along that axis, and a *slab* all of its steps: in a batch of images, a pixel and an image.
struct Transposition {
  Transposition(const Placement& to, std::size_t element_size) {
    for (std::size_t axis = to.sizes.rank() - 1; axis != 0 && element_size <= sizeof(std::uint64_t);
         --axis) {
      row *= static_cast<std::size_t>(to.sizes[axis]);
      if (to.strides[axis - 1] != 1) continue;
      slab = row * static_cast<std::size_t>(to.sizes[axis - 1]);
      break;
    }
  }

  std::size_t row = 1;
  std::size_t slab = 0;  // 0 if there is no such axis
};

// Whole rows are transposed, and the odd ends before and after them go by lines.
void scatter_in_slab(const std::byte* elements, std::size_t element_size, std::size_t first,
                     std::size_t count, const Placement& to, std::size_t row) {
  const std::size_t before = std::min(count, (row - first % row) % row);
  const std::size_t rows = (count - before) / row;
  const std::size_t after = before + rows * row;
  scatter_lines(elements, element_size, first, before, to);

  const std::size_t last = to.sizes.rank() - 1;
  const auto columns = static_cast<std::size_t>(to.sizes[last]);
  const simd::Transpose transpose = simd::active().transpose[std::countr_zero(element_size)];
  for (std::size_t at = before; rows != 0 && at < before + row; at += columns) {
    transpose(elements + at * element_size, static_cast<std::ptrdiff_t>(row * element_size), rows,
              columns, place_of(first + at, element_size, to),
              to.strides[last] * static_cast<std::ptrdiff_t>(element_size));
  }
  scatter_lines(elements + after * element_size, element_size, first + after, count - after, to);
}

}  // namespace

Placement::Placement(std::byte* start, const Shape& shape, const Shape& element_strides)
    : data(start) {
  if (shape.element_count() == 0) return;
  std::int64_t size = 1;  // of the axis being merged
  std::int64_t stride = 1;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    if (size != 1 && stride != shape[axis] * element_strides[axis]) {
      sizes.push_back(std::exchange(size, 1));
      strides.push_back(stride);
    }
    size *= shape[axis];
    stride = element_strides[axis];
  }
  if (sizes.rank() == 0 && stride == 1) return;
  sizes.push_back(size);
  strides.push_back(stride);
}

std::byte* Placement::address_of(std::size_t index, std::size_t element_size) const {
  return is_contiguous() ? data + index * element_size : place_of(index, element_size, *this);
}

Shape Placement::strides_of(const Shape& shape) const {
  // An axis's stride is where its first step lands.
  Shape found;
  std::size_t inner = shape.element_count();
  for (const std::int64_t size : shape) {
    inner /= static_cast<std::size_t>(std::max<std::int64_t>(size, 1));
    const bool moves = !is_contiguous() && size > 1;
    found.push_back(moves ? place_of(inner, 1, *this) - data : static_cast<std::int64_t>(inner));
  }
  return found;
}

Result<std::size_t> check_strides(DType dtype, const Shape& shape, const Shape& strides,
                                  const void* data) {
  auto size = checked_byte_size(dtype, shape);
  TW_TRY(size);
  if (strides.rank() != shape.rank()) {
    return fail(ErrorCode::invalid_tensor, 0, "expected a stride for each axis of shape ", shape,
                ", found strides ", strides);
  }
  if (*size == 0) return size;
  if (data == nullptr) {
    return fail(ErrorCode::invalid_tensor, 0, "expected the elements of shape ", shape,
                ", found a null pointer");
  }
  std::size_t reach = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    const auto stride = static_cast<std::size_t>(strides[axis]);
    if (shape[axis] == 1) continue;
    reach = saturating_add(reach, saturating_multiply(static_cast<std::size_t>(shape[axis]),
                                                      strides[axis] < 0 ? 0 - stride : stride));
  }
  if (saturating_multiply(reach, traits(dtype).size) <= PTRDIFF_MAX) return size;
  return fail(ErrorCode::invalid_tensor, 0, "expected strides that stay within memory, found ",
              strides, " for shape ", shape);
}

Bytes extent_of(const void* data, const Shape& shape, const Shape& strides,
                std::size_t element_size) {
  if (shape.element_count() == 0) return {};
  std::int64_t low = 0;
  std::int64_t high = 1;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t reach = (shape[axis] - 1) * strides[axis];
    (reach < 0 ? low : high) += reach;
  }
  const auto* const origin = static_cast<const std::byte*>(data);
  const auto size = static_cast<std::int64_t>(element_size);
  return {origin + low * size, origin + high * size};
}

void scatter(const std::byte* elements, std::size_t element_size, std::size_t first,
             std::size_t count, const Placement& to) {
  const Transposition by(to, element_size);
  if (by.slab == 0) return scatter_lines(elements, element_size, first, count, to);
  for (std::size_t done = 0; done < count;) {
    const std::size_t some = std::min(count - done, by.slab - (first + done) % by.slab);
    scatter_in_slab(elements + done * element_size, element_size, first + done, some, to, by.row);
    done += some;
  }
}

std::size_t scatter_tile_elements(const Placement& to, std::size_t element_size) {
  constexpr std::size_t usual = std::size_t{256} << 10;
  constexpr std::size_t largest = std::size_t{1} << 20;
  constexpr std::size_t cache_line = 64;
  const Transposition by(to, element_size);
  if (by.slab == 0) return 4096 / element_size;
  // A few long rows, such as the planes of an image, are of use only together.
  const std::size_t slab_size = by.slab * element_size;
  if (by.slab / by.row * element_size < cache_line && slab_size <= 4 * largest) {
    return std::max<std::size_t>(4096 / slab_size, 1) * by.slab;
  }
  // A band of rows fills whole cache lines of each column.
  const std::size_t row = by.row;
  const std::size_t band = row * cache_line;
  // Short rows, such as pixels, make long runs even from a tile that fits the first-level cache.
  const std::size_t wanted = row * element_size <= 16 ? usual / 16 : usual;
  if (band <= largest) return std::max<std::size_t>(wanted / band, 1) * band / element_size;
  const std::size_t rows = largest / (row * element_size);
  return rows > 1 ? rows * row : usual / element_size;
}

}  // namespace tensorwire::detail::codec
