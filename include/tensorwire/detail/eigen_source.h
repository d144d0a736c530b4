#pragma once

#include <Eigen/Core>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tensorwire/convert.h"

// Makes Eigen's objects sources for the encoders.
namespace tensorwire::detail {

/// How to read one family of Eigen objects. A specialisation has
///
///     using Scalar = ...;
///     static constexpr int order = ...;               // in which it is the quicker to evaluate
///     static constexpr bool is_always_stored = ...;
///     static Shape shape(const S&);
///     static const Scalar* data(const S&);  // null if it has to be computed
///     static Shape strides(const S&);       // of the elements at data()
///     template <int Order> static void evaluate(const S&, const Shape&, Scalar* out);
template <class S>
struct EigenReader;

template <class S>
concept EigenSource = Element<typename EigenReader<S>::Scalar>;

/// The strides of elements that lie end to end in either order.
inline Shape packed_strides(const Shape& shape, int order) {
  Shape strides;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    std::uint64_t stride = 1;
    for (std::size_t other = 0; other < shape.rank(); ++other) {
      if (order == Eigen::RowMajor ? other > axis : other < axis) {
        stride *= static_cast<std::uint64_t>(shape[other]);
      }
    }
    strides.push_back(static_cast<std::int64_t>(stride));
  }
  return strides;
}

// By deduction, because a VectorBlock, or a user's subclass, is not its own base's `Derived`.
template <class Derived>
const Derived& matrix_object(const Eigen::EigenBase<Derived>& source) {
  return source.derived();
}

// Eigen's DirectAccessBit does not tell: some views have it, and no strides or wrong ones.
template <class D>
inline constexpr bool has_strides =
    std::is_base_of_v<Eigen::PlainObjectBase<D>, D> ||
    std::is_base_of_v<Eigen::MapBase<D, Eigen::ReadOnlyAccessors>, D>;
template <class D>
inline constexpr bool has_strides<Eigen::Transpose<D>> = has_strides<std::remove_const_t<D>>;
template <class D>
inline constexpr bool has_strides<Eigen::ArrayWrapper<D>> = has_strides<std::remove_const_t<D>>;
template <class D>
inline constexpr bool has_strides<Eigen::MatrixWrapper<D>> = has_strides<std::remove_const_t<D>>;

template <class D>
struct MatrixScalar : std::type_identity<typename D::Scalar> {};
template <class D>
  requires std::derived_from<D, Eigen::PermutationBase<D>>
struct MatrixScalar<D> : std::type_identity<typename D::StorageIndex> {};

// Dense objects, and those that can become one: triangular, diagonal and sparse matrices, and more.
template <class S>
  requires requires(const S& source) { matrix_object(source); }
struct EigenReader<S> {
  using Object = std::remove_cvref_t<decltype(matrix_object(std::declval<const S&>()))>;
  using Traits = Eigen::internal::traits<Object>;
  using Scalar = std::remove_const_t<typename MatrixScalar<Object>::type>;

  static constexpr bool is_vector =
      Traits::RowsAtCompileTime == 1 || Traits::ColsAtCompileTime == 1;
  static constexpr bool is_always_stored = has_strides<Object>;
  static constexpr int order =
      (Traits::Flags & Eigen::RowMajorBit) != 0 ? Eigen::RowMajor : Eigen::ColMajor;

  static Shape shape(const S& source) {
    const Object& matrix = matrix_object(source);
    if constexpr (is_vector) return Shape{matrix.rows() * matrix.cols()};
    return Shape{matrix.rows(), matrix.cols()};
  }

  static const Scalar* data([[maybe_unused]] const S& source) {
    if constexpr (is_always_stored) return matrix_object(source).data();
    return nullptr;
  }

  static Shape strides([[maybe_unused]] const S& source) {
    if constexpr (is_always_stored) {
      const Object& matrix = matrix_object(source);
      if constexpr (is_vector)
        return Shape{matrix.rows() == 1 ? matrix.colStride() : matrix.rowStride()};
      return Shape{matrix.rowStride(), matrix.colStride()};
    }
    return {};
  }

  template <int Order>
  static void evaluate(const S& source, const Shape& /*shape*/, Scalar* out) {
    const Object& matrix = matrix_object(source);
    Eigen::Map<Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Order>, Eigen::Aligned64> map(
        out, matrix.rows(), matrix.cols());
    if constexpr (std::is_base_of_v<Eigen::DenseBase<Object>, Object>) {
      map.noalias() = matrix.matrix();
    } else {
      map = matrix;
    }
  }
};

/// A tensor whose elements lie in `Order`, which is a row-major tensor only if that is RowMajor.
template <int Order, EigenSource S>
Result<Tensor> evaluated(const S& source) {
  using Reader = EigenReader<S>;
  using Scalar = typename Reader::Scalar;
  auto tensor = Tensor::allocate(dtype_of<Scalar>, Reader::shape(source));
  if (tensor && !tensor->bytes().empty()) {
    Reader::template evaluate<Order>(source, tensor->shape(),
                                     reinterpret_cast<Scalar*>(tensor->bytes().data()));
  }
  return tensor;
}

template <EigenSource S>
struct SourceTraits<S> {
  using Reader = EigenReader<S>;

  template <bool PreferRowMajor, class Use>
  static auto with_elements(const S& source, Use use)
      -> std::invoke_result_t<Use, const StridedView&> {
    const auto use_at = [&](const void* data,
                            Shape strides) -> std::invoke_result_t<Use, const StridedView&> {
      auto view = StridedView::of(dtype_of<typename Reader::Scalar>, Reader::shape(source),
                                  std::move(strides), data);
      if (!view) return std::move(view).error();
      return use(*view);
    };
    const void* const data = Reader::data(source);
    if constexpr (!Reader::is_always_stored) {
      if (data == nullptr) {
        constexpr int order = PreferRowMajor ? int{Eigen::RowMajor} : Reader::order;
        auto computed = evaluated<order>(source);
        if (!computed) return std::move(computed).error();
        return use_at(computed->bytes().data(), packed_strides(computed->shape(), order));
      }
    }
    return use_at(data, Reader::strides(source));
  }

  static Result<Tensor> copy(const S& source) {
    if constexpr (!Reader::is_always_stored) {
      if (Reader::data(source) == nullptr) return evaluated<Eigen::RowMajor>(source);
    }
    return with_elements<true>(
        source, [](Elements elements) { return convert_elements(elements, elements.dtype()); });
  }
};

}  // namespace tensorwire::detail
