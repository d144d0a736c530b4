#include "tensorwire/types/tensor_view.h"

#include <algorithm>

#include "core/dtype_traits.h"
#include "core/tensor_access.h"

namespace tensorwire {
namespace detail::core {

Result<std::size_t> checked_element_count(const Shape& shape, std::size_t error_offset) {
  if (shape.rank() > max_rank) {
    return fail(ErrorCode::invalid_tensor, error_offset, "expected a rank of at most ", max_rank,
                ", found more dimensions");
  }
  const std::size_t count = shape.element_count();
  if (count != SIZE_MAX) return count;
  const bool negative = std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; });
  return fail(ErrorCode::invalid_tensor, error_offset,
              negative ? "expected no negative dimension" : "expected fewer than 2^63 elements",
              ", found shape ", shape);
}

Result<std::size_t> checked_byte_size(DType dtype, const Shape& shape) {
  if (traits(dtype).size == 0) {
    return fail(ErrorCode::unsupported, 0, "expected a dtype of fixed size, found ", dtype,
                dtype == DType::string ? "; use Tensor::from_strings" : "");
  }
  const auto count = checked_element_count(shape);
  TW_TRY(count);
  const std::size_t size = saturating_multiply(*count, traits(dtype).size);
  if (size == SIZE_MAX) {
    return fail(ErrorCode::invalid_tensor, 0, "expected fewer than 2^64 bytes, found ", dtype,
                " of shape ", shape);
  }
  return size;
}

}  // namespace detail::core

using namespace detail::core;

Result<TensorView> TensorView::of(DType dtype, Shape shape, Bytes bytes) {
  const auto size = checked_byte_size(dtype, shape);
  TW_TRY(size);
  if (*size != bytes.size()) {
    return fail(ErrorCode::invalid_tensor, 0, "expected ", *size, " bytes for ", dtype,
                " of shape ", shape, ", found ", bytes.size());
  }
  TensorView view;
  view.dtype_ = dtype;
  view.bytes_ = bytes;
  view.shape_ = std::move(shape);
  return view;
}

Result<Strings> TensorView::strings() const {
  TW_TRY(check_readable_as(DType::string, 1));
  return Strings(reinterpret_cast<const char*>(bytes_.data()) - *offsets_, offsets_,
                 shape_.element_count());
}

Result<void> TensorView::check_readable_as(DType dtype, std::size_t alignment) const {
  if (storage_dtype(dtype_) != dtype) {
    return blame(fail(ErrorCode::type_mismatch, 0, "expected ", dtype,
                      " elements, found a tensor of ", dtype_));
  }
  if (!bytes_.empty() && !is_aligned(bytes_.data(), alignment)) {
    return fail(ErrorCode::not_viewable, 0, "the bytes are not aligned to the ", alignment,
                " that ", dtype, " needs; copy them with to_tensor");
  }
  return {};
}

}  // namespace tensorwire
