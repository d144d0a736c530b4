#include "core/dtype_traits.h"
#include "core/tensor_access.h"

// Other shapes for the same elements, and rows of them. Nothing is copied.
namespace tensorwire {

using namespace detail::core;

Result<TensorView> TensorView::reshaped(Shape shape) const {
  return guarded([&]() -> Result<TensorView> {
    const auto count = checked_element_count(shape);
    TW_TRY(count);
    if (*count != shape_.element_count()) {
      return blame(fail(ErrorCode::invalid_tensor, 0, "expected a shape with the ",
                        shape_.element_count(), " elements of ", shape_, ", found ", shape));
    }
    TensorView view;
    TensorAccess::point(view, dtype_, shape, bytes_, offsets_);
    view.whose_ = whose_;
    return view;
  });
}

Result<TensorView> TensorView::rows(std::size_t first, std::size_t count) const {
  return guarded([&]() -> Result<TensorView> {
    const auto available = static_cast<std::size_t>(shape_.rank() == 0 ? 0 : shape_[0]);
    if (shape_.rank() == 0 || first > available || count > available - first) {
      return blame(fail(ErrorCode::type_mismatch, 0, "expected ", count, " rows from row ", first,
                        " on, found shape ", shape_));
    }
    Shape shape{count};
    for (const std::int64_t size : shape_.dims().subspan(1)) shape.push_back(size);
    const std::size_t row = available == 0 ? 0 : shape_.element_count() / available;

    TensorView view;
    if (dtype_ == DType::string) {
      const std::size_t* const offsets = offsets_ + first * row;
      const Bytes chars = bytes_.subspan(*offsets - *offsets_, offsets[count * row] - *offsets);
      TensorAccess::point(view, dtype_, shape, chars, offsets);
    } else {
      const std::size_t size = row * traits(dtype_).size;
      TensorAccess::point(view, dtype_, shape, bytes_.subspan(first * size, count * size));
    }
    view.whose_ = whose_;
    return view;
  });
}

Result<void> Tensor::reshape(Shape shape) {
  auto view = view_.reshaped(std::move(shape));
  TW_TRY(view);
  view_ = std::move(*view);
  return {};
}

}  // namespace tensorwire
