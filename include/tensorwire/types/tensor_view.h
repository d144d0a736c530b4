#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <utility>

#include "tensorwire/result.h"
#include "tensorwire/types/element.h"
#include "tensorwire/types/input.h"
#include "tensorwire/types/shape.h"
#include "tensorwire/types/strings.h"

namespace tensorwire {
namespace detail::core {
struct TensorAccess;
}

/// A dtype, a shape and borrowed row-major elements. By default, and once moved from, it is
/// float32 of shape [0].
class TENSORWIRE_API TensorView {
 public:
  TensorView() = default;
  TensorView(const TensorView&) = default;
  TensorView& operator=(const TensorView&) = default;
  TensorView(TensorView&& other) noexcept
      : dtype_(other.dtype_),
        whose_(other.whose_),
        bytes_(other.bytes_),
        offsets_(other.offsets_),
        shape_(std::move(other.shape_)) {
    other.become_empty();
  }
  TensorView& operator=(TensorView&& other) noexcept {
    if (this == &other) return *this;
    dtype_ = other.dtype_;
    whose_ = other.whose_;
    bytes_ = other.bytes_;
    offsets_ = other.offsets_;
    shape_ = std::move(other.shape_);
    other.become_empty();
    return *this;
  }
  ~TensorView() = default;

  /// Views `bytes` as elements of any fixed-size dtype. Their size must match the shape.
  static Result<TensorView> of(DType dtype, Shape shape, Bytes bytes);

  /// Views a vector, array or span, which must outlive the view. Its size must match the shape.
  template <detail::ElementRange R>
    requires std::ranges::borrowed_range<R>
  static Result<TensorView> of(R&& values, Shape shape) {
    return of(dtype_of<std::ranges::range_value_t<R>>, std::move(shape), detail::bytes_of(values));
  }

  template <detail::TemporaryInput R>
  static Result<TensorView> of(DType, Shape, R&&) = delete;  // it would dangle

  DType dtype() const noexcept { return dtype_; }
  const Shape& shape() const& noexcept { return shape_; }
  Shape shape() const&& { return shape_; }

  /// The elements' memory. For strings, all their characters end to end.
  Bytes bytes() const noexcept { return bytes_; }

  /// The elements, if T is the dtype's element type and the bytes are aligned for it.
  template <Element T>
  Result<std::span<const T>> values() const {
    if (auto readable = check_readable_as(dtype_of<T>, alignof(T)); !readable) {
      return std::move(readable).error();
    }
    return std::span<const T>(reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T));
  }

  /// The elements, if the dtype is string.
  Result<Strings> strings() const;

  /// The same elements in another shape, which must have as many.
  Result<TensorView> reshaped(Shape shape) const;

  /// `count` entries of the outermost dimension, from `first` on.
  Result<TensorView> rows(std::size_t first, std::size_t count) const;

  /// `error`, marked as a fault of this tensor. If a service read the tensor from a request, and
  /// its handler fails with that error, the client is told the cause.
  Error blame(Error error) const noexcept {
    error.whose = whose_;
    return error;
  }

 private:
  friend struct detail::core::TensorAccess;

  // For a view whose shape has been moved away.
  void become_empty() noexcept {
    dtype_ = DType::float32;
    bytes_ = {};
    offsets_ = nullptr;
    shape_.push_back(0);
  }

  Result<void> check_readable_as(DType dtype, std::size_t alignment) const;

  DType dtype_ = DType::float32;
  Whose whose_ = Whose::own;
  Bytes bytes_;
  // Strings only: one more than there are elements. The first, 0 or not, is where bytes_ starts.
  const std::size_t* offsets_ = nullptr;
  Shape shape_{0};
};

namespace detail {

/// What `->` gives on a temporary Result of a tensor's owner: only the members that cannot dangle.
/// To reach the elements, keep the owner in a variable.
class TemporaryTensor {
 public:
  template <class Owner>
  explicit TemporaryTensor(const Owner& owner) : dtype_(owner.dtype()), shape_(&owner.shape()) {}

  const TemporaryTensor* operator->() const noexcept { return this; }
  DType dtype() const noexcept { return dtype_; }
  Shape shape() const { return *shape_; }

 private:
  DType dtype_;
  const Shape* shape_;
};

/// The read-only accessors of whatever owns a tensor's memory. On a temporary, those that would
/// dangle are deleted.
class OwnedView {
 public:
  using Temporary = TemporaryTensor;

  DType dtype() const noexcept { return view_.dtype(); }
  const Shape& shape() const& noexcept { return view_.shape(); }
  Shape shape() const&& { return view_.shape(); }

  Bytes bytes() const& noexcept { return view_.bytes(); }
  Bytes bytes() const&& = delete;

  template <Element T>
  Result<std::span<const T>> values() const& {
    return view_.values<T>();
  }
  template <Element T>
  Result<std::span<const T>> values() const&& = delete;

  Result<Strings> strings() const& { return view_.strings(); }
  Result<Strings> strings() const&& = delete;

  const TensorView& view() const& noexcept { return view_; }
  const TensorView& view() const&& = delete;

  operator TensorView() const& { return view_; }
  operator TensorView() const&& = delete;

 protected:
  friend struct core::TensorAccess;

  OwnedView() = default;
  explicit OwnedView(TensorView view) noexcept : view_(std::move(view)) {}
  OwnedView(const OwnedView&) = default;
  OwnedView& operator=(const OwnedView&) = default;
  OwnedView(OwnedView&&) noexcept = default;
  OwnedView& operator=(OwnedView&&) noexcept = default;
  ~OwnedView() = default;

  TensorView view_;
};

}  // namespace detail
}  // namespace tensorwire
