#pragma once

#include "tensorwire/types/tensor_view.h"

namespace tensorwire {
namespace detail {
class Elements;
}

/// Borrowed elements of a fixed size that lie at even steps along each axis, in any order: a NumPy
/// array, a transposed matrix, one channel of an image. Whatever takes an Eigen object takes this.
class TENSORWIRE_API StridedView {
 public:
  /// `data` points to the element whose indices are all 0, at any alignment. `strides` has one
  /// entry for each axis, counted in elements; they may be negative or 0. Every element that they
  /// reach must be readable for as long as the view is used.
  static Result<StridedView> of(DType dtype, Shape shape, Shape strides, const void* data);

  DType dtype() const noexcept { return rows_.dtype(); }
  const Shape& shape() const& noexcept { return rows_.shape(); }
  Shape shape() const&& { return rows_.shape(); }
  const Shape& strides() const& noexcept { return strides_; }
  Shape strides() const&& { return strides_; }
  const void* data() const noexcept { return rows_.bytes().data(); }

  /// Whether the elements lie end to end in row-major order, as a TensorView's do.
  bool is_row_major() const noexcept { return is_row_major_; }

 private:
  friend class detail::Elements;

  StridedView() = default;

  TensorView rows_;  // its bytes start at data(), and are empty unless the view is row-major
  Shape strides_;
  bool is_row_major_ = false;
};

namespace detail {

/// A reference to a view of either kind, as the library's functions take it.
class Elements {
 public:
  Elements(const TensorView& view) noexcept : rows_(&view) {}
  Elements(const StridedView& view) noexcept
      : rows_(&view.rows_), strided_(view.is_row_major() ? nullptr : &view) {}

  DType dtype() const noexcept { return rows_->dtype(); }

  /// Exactly one of these is not null.
  const TensorView* row_major() const noexcept { return strided_ == nullptr ? rows_ : nullptr; }
  const StridedView* strided() const noexcept { return strided_; }

 private:
  const TensorView* rows_;
  const StridedView* strided_ = nullptr;
};

}  // namespace detail
}  // namespace tensorwire
