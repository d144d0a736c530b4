#include "formats/onnx/sparse.h"

#include <algorithm>
#include <cstring>

namespace tensorwire::detail::formats {
namespace {

// An index is either a place in the flattened tensor, or a row of coordinates.
Result<std::vector<std::size_t>> flat_places(const Tensor& indices, const Shape& shape) {
  const std::span<const std::int64_t> numbers = *indices.values<std::int64_t>();
  const Shape sizes = indices.shape().rank() == 1 ? Shape{shape.element_count()} : shape;
  std::vector<std::size_t> places(static_cast<std::size_t>(indices.shape()[0]));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const std::int64_t size = sizes[i % sizes.rank()];
    if (numbers[i] < 0 || numbers[i] >= size) {
      return fail(ErrorCode::invalid_tensor, 0, "expected indices inside shape ", shape, ", found ",
                  numbers[i], " for value ", i / sizes.rank());
    }
    std::size_t& place = places[i / sizes.rank()];
    place = place * static_cast<std::size_t>(size) + static_cast<std::size_t>(numbers[i]);
  }
  std::vector<std::size_t> sorted = places;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    return fail(ErrorCode::invalid_tensor, 0,
                "expected one value for each index, found two for element ", *twice);
  }
  return places;
}

Result<Tensor> densified(const Tensor& values, std::span<const std::size_t> places,
                         const Shape& shape) {
  if (values.dtype() == DType::string) {
    std::vector<std::string_view> strings(shape.element_count());
    for (std::size_t i = 0; i < places.size(); ++i) strings[places[i]] = (*values.strings())[i];
    return Tensor::from_strings(strings, shape);
  }
  auto dense = Tensor::allocate(values.dtype(), shape);
  TW_TRY(dense);
  const std::size_t size = element_size(values.dtype());
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::memcpy(&dense->bytes()[places[i] * size], &values.bytes()[i * size], size);
  }
  return dense;
}

Result<Tensor> read_sparse(const SparseParts& parts) {
  const auto values = parts.values->tensor->read_whole();
  TW_TRY(values);
  if (!parts.indices) return densified(*values, {}, parts.shape);
  const auto stored = parts.indices->tensor->read_whole();
  TW_TRY(stored);
  const auto indices = convert(*stored, DType::int64);
  TW_TRY(indices);
  const auto places = flat_places(*indices, parts.shape);
  TW_TRY(places);
  return densified(*values, *places, parts.shape);
}

Result<MadeTensor::Size> checked_size(const SparseParts& parts) {
  const auto count = checked_element_count(parts.shape);
  TW_TRY(count);
  MadeTensor::Size size;
  for (const std::optional<Item>* part : {&parts.values, &parts.indices}) {
    if (!*part && part == &parts.indices) continue;
    if (*part && (*part)->fault != nullptr) return *(*part)->fault;
    if (!*part || (*part)->tensor == nullptr) {
      return fail(ErrorCode::invalid_tensor, 0,
                  "expected the values of the sparse tensor, found none that can be read");
    }
    const auto cost = (*part)->tensor->cost((*part)->info.dtype);
    TW_TRY(cost);
    size.stored = saturating_add(size.stored, cost->stored);
  }
  const TensorInfo& values = parts.values->info;
  const std::size_t given = values.shape.element_count();
  const Shape indices = parts.indices ? parts.indices->info.shape : Shape{0};
  if (given > *count || (indices != Shape{given} && indices != Shape{given, parts.shape.rank()})) {
    return fail(ErrorCode::invalid_tensor, 0, "expected an index in shape ", parts.shape,
                " for each of ", given, " values, found indices of shape ", indices);
  }
  size.characters = values.dtype == DType::string ? values.wire_size : 0;
  size.implied = *count - given;
  return size;
}

}  // namespace

Item sparse_item(const SparseParts& parts) {
  const auto size = checked_size(parts);
  if (!size) return Item::bad(size.error());
  const DType dtype = parts.values->info.dtype;
  const auto make = [parts](bool /*verify*/) { return read_sparse(parts); };
  return Item::raw(dtype, parts.shape, size->characters,
                   {std::make_shared<MadeTensor>(dtype, parts.shape, *size, make)});
}

}  // namespace tensorwire::detail::formats
