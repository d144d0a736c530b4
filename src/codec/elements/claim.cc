#include "codec/elements/claim.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>

#include "core/dtype_traits.h"

namespace tensorwire::detail::codec {
namespace {

// The array's own shape for a tensor of `shape`, if it can take one.
std::optional<Shape> shape_in(const ArrayLayout& array, Shape shape) {
  if (shape.rank() == 1 && array.shape.rank() == 2) {
    const auto is_one = [&](std::size_t i) { return array.least[i] == 1 && array.most[i] == 1; };
    if (is_one(1)) shape = Shape{shape[0], 1};
    if (is_one(0) && !is_one(1)) shape = Shape{1, shape[0]};
  }
  if (shape.rank() != array.shape.rank()) return std::nullopt;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] < array.least[axis] || shape[axis] > array.most[axis]) return std::nullopt;
  }
  return shape;
}

// Such as [3,any].
std::string shapes_taken_by(const ArrayLayout& array) {
  std::string text = "[";
  for (std::size_t axis = 0; axis < array.shape.rank(); ++axis) {
    if (axis != 0) text += ',';
    const std::int64_t most = array.most[axis];
    if (array.least[axis] != most) text += most >= INT32_MAX ? "any" : "at most ";
    if (array.least[axis] == most || most < INT32_MAX) text += std::to_string(most);
  }
  return text += ']';
}

// Each axis must step past all that the axes with smaller strides reach.
Status check_strided_buffer(DType dtype, const ArrayLayout& array) {
  const auto size = check_strides(dtype, array.shape, array.strides, array.data);
  TW_TRY(size);
  for (std::size_t axis = 0; *size != 0 && axis < array.shape.rank(); ++axis) {
    if (array.shape[axis] == 1) continue;
    const std::int64_t step = std::abs(array.strides[axis]);
    std::int64_t reach = 0;
    for (std::size_t other = 0; other < array.shape.rank(); ++other) {
      if (other == axis || array.shape[other] == 1) continue;
      const std::int64_t other_step = std::abs(array.strides[other]);
      if (other_step <= step) reach += (array.shape[other] - 1) * other_step;
    }
    if (step <= reach) {
      return fail(ErrorCode::unsupported, 0,
                  "expected a destination whose elements lie apart, found strides ", array.strides,
                  " for shape ", array.shape);
    }
  }
  return {};
}

Error overlapping_input() {
  return fail(ErrorCode::unsupported, 0, "the destination overlaps the input");
}

}  // namespace

Status Claim::check_typed() const {
  // A C++ type stands for every dtype that it stores, but a buffer names its own.
  const bool is_strided_buffer =
      destination_.kind == Destination::Kind::array && destination_.access->is_strided_buffer;
  const bool is_buffer = destination_.kind == Destination::Kind::buffer || is_strided_buffer;
  if ((is_buffer ? dtype_ : traits(dtype_).storage) != destination_.dtype) {
    return fail(ErrorCode::type_mismatch, 0, "expected a tensor of ", destination_.dtype,
                ", found one of ", dtype_);
  }
  const std::size_t size = traits(dtype_).size;
  if (size == 0) {
    return fail(ErrorCode::unsupported, 0, "a Buffer cannot hold ", dtype_, "; use a Tensor");
  }
  if (destination_.kind == Destination::Kind::array) {
    const ArrayLayout array = destination_.access->layout(destination_.object);
    if (is_strided_buffer) TW_TRY(check_strided_buffer(dtype_, array));
    if (shape_in(array, shape_)) return {};
    return fail(ErrorCode::type_mismatch, 0, "expected a tensor of shape ", shapes_taken_by(array),
                ", found one of shape ", shape_);
  }
  const std::size_t count = shape_.element_count();
  if (saturating_multiply(count, size) <= destination_.memory.size()) return {};
  return fail(ErrorCode::buffer_too_small, 0, "expected room for the ", count,
              " elements of shape ", shape_, ", found room for ",
              destination_.memory.size() / size);
}

Status Claim::take(std::size_t size, std::span<const Bytes> input) {
  if (destination_.kind == Destination::Kind::tensor) return take_tensor(size, input);
  if (destination_.kind == Destination::Kind::array) return take_array(input);
  if (overlaps(input, destination_.memory.first(size))) return overlapping_input();
  placement_.data = destination_.memory.data();
  return {};
}

void Claim::finish() const {
  finish(Bytes(placement_.data, shape_.element_count() * traits(dtype_).size));
}

Status Claim::take_tensor(std::size_t size, std::span<const Bytes> input) {
  Memory& memory = TensorAccess::memory(tensor());
  const bool holds_input = overlaps(input, Bytes(memory.get(), capacity_of(memory)));
  if (holds_input || size > capacity_of(memory)) [[unlikely]] {
    old_ = std::move(memory);
    if (!holds_input) old_.reset();
    auto fresh = allocate_memory(size);
    TW_TRY(fresh);
    memory = std::move(*fresh);
  }
  placement_.data = memory.get();
  return {};
}

Status Claim::take_array(std::span<const Bytes> input) {
  const std::size_t size = traits(dtype_).size;
  ArrayLayout array = destination_.access->layout(destination_.object);
  if (overlaps(input, extent_of(array.data, array.shape, array.strides, size)))
    return overlapping_input();
  if (const Shape shape = *shape_in(array, shape_); shape != array.shape) {
    // Eigen counts elements in its index type, which may be narrower than a size.
    const std::int64_t most = *std::ranges::max_element(array.most);
    if (most >= INT32_MAX && shape.element_count() > static_cast<std::size_t>(most)) {
      return fail(ErrorCode::buffer_too_small, 0, "expected at most ", most,
                  " elements, found shape ", shape_);
    }
    const bool is_fresh = shape.element_count() != array.shape.element_count();
    destination_.access->resize(destination_.object, shape);
    array = destination_.access->layout(destination_.object);
    if (is_fresh) prefer_huge_pages(array.data, shape.element_count() * size);
  }
  placement_ = Placement(array.data, array.shape, array.strides);
  return {};
}

}  // namespace tensorwire::detail::codec
