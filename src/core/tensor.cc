#include "tensorwire/tensor.h"

#include <algorithm>

#include "core/tensor_access.h"
#include "tensorwire/convert.h"

namespace tensorwire {
namespace detail::core {
namespace {

Result<Tensor> fixed_size_tensor(DType dtype, const Shape& shape,
                                 Result<Memory> (*allocate)(std::size_t)) {
  const auto size = checked_byte_size(dtype, shape);
  TW_TRY(size);
  auto memory = allocate(*size);
  TW_TRY(memory);
  Tensor tensor;
  TensorAccess::point(TensorAccess::view(tensor), dtype, shape, Bytes(memory->get(), *size));
  TensorAccess::memory(tensor) = std::move(*memory);
  return tensor;
}

// Takes its first elements from `strings`; any others are empty.
template <class Range>
Result<Tensor> string_tensor(const Range& strings, const Shape& shape) {
  const auto count = checked_element_count(shape);
  TW_TRY(count);
  std::size_t size = 0;
  for (const std::string_view text : strings) size = saturating_add(size, text.size());
  const std::size_t table_size = string_table_size(*count);
  auto memory = allocate_zeros(saturating_add(table_size, size));
  TW_TRY(memory);

  auto* const offsets = reinterpret_cast<std::size_t*>(memory->get());
  std::byte* const chars = memory->get() + table_size;
  std::size_t* offset = offsets;
  for (const std::string_view text : strings) {
    std::ranges::copy(bytes_of(text), chars + *offset);
    offset[1] = *offset + text.size();
    ++offset;
  }
  Tensor tensor;
  TensorAccess::point(TensorAccess::view(tensor), DType::string, shape, Bytes(chars, size),
                      offsets);
  TensorAccess::memory(tensor) = std::move(*memory);
  return tensor;
}

}  // namespace

Result<Tensor> TensorAccess::uninitialised(DType dtype, const Shape& shape) {
  return fixed_size_tensor(dtype, shape, allocate_memory);
}

}  // namespace detail::core

using namespace detail::core;

Result<Tensor> Tensor::allocate(DType dtype, Shape shape) {
  return guarded([&] {
    return dtype == DType::string ? string_tensor(Strings(), shape)
                                  : fixed_size_tensor(dtype, shape, allocate_zeros);
  });
}

Result<Tensor> Tensor::copy_strings(std::span<const std::string_view> strings, Shape shape) {
  return guarded([&]() -> Result<Tensor> {
    const auto count = checked_element_count(shape);
    TW_TRY(count);
    if (*count != strings.size()) {
      return fail(ErrorCode::invalid_tensor, 0, "expected ", *count, " strings for shape ", shape,
                  ", found ", strings.size());
    }
    return string_tensor(strings, shape);
  });
}

Result<Tensor> Tensor::clone() const { return to_tensor(view_); }

Result<Tensor> to_tensor(TensorView tensor) {
  auto result = guarded([&] {
    if (tensor.dtype() == DType::string) {
      return string_tensor(*tensor.strings(), tensor.shape());
    }
    auto copy = TensorAccess::uninitialised(tensor.dtype(), tensor.shape());
    if (copy) std::ranges::copy(tensor.bytes(), copy->bytes().begin());
    return copy;
  });
  if (result) TensorAccess::whose(TensorAccess::view(*result)) = TensorAccess::whose(tensor);
  return result;
}

}  // namespace tensorwire
