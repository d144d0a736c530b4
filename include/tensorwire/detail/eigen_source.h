#pragma once

#include <Eigen/Core>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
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
///     static std::optional<StridedView> stored(const S&);  // none if it has to be computed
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

inline bool lies_row_major(const StridedView& view) {
  const Shape packed = packed_strides(view.shape, Eigen::RowMajor);
  for (std::size_t axis = 0; axis < packed.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] != packed[axis]) return false;
  }
  return true;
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

  static std::optional<StridedView> stored([[maybe_unused]] const S& source) {
    if constexpr (is_always_stored) {
      const Object& matrix = matrix_object(source);
      Shape strides{matrix.rowStride(), matrix.colStride()};
      if constexpr (is_vector) strides = Shape{strides[matrix.rows() == 1 ? 1 : 0]};
      return StridedView{dtype_of<Scalar>, shape(source), std::move(strides), matrix.data()};
    } else {
      return std::nullopt;
    }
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

  template <class Use, class UseStrided>
  static auto with_elements(const S& source, Use use, UseStrided use_strided)
      -> std::invoke_result_t<Use, const TensorView&> {
    std::optional<StridedView> elements = Reader::stored(source);
    Tensor computed;
    if constexpr (!Reader::is_always_stored) {
      if (!elements) {
        auto tensor = evaluated<Reader::order>(source);
        if (!tensor) return std::move(tensor).error();
        computed = *std::move(tensor);
        elements = {computed.dtype(), computed.shape(),
                    packed_strides(computed.shape(), Reader::order), computed.bytes().data()};
      }
    }
    return lies_row_major(*elements) ? use_in_place(*elements, use) : use_strided(*elements);
  }

  static Result<Tensor> copy(const S& source) {
    const std::optional<StridedView> elements = Reader::stored(source);
    if constexpr (!Reader::is_always_stored) {
      if (!elements) return evaluated<Eigen::RowMajor>(source);
    }
    return convert_strided(*elements, elements->dtype);
  }

  template <class Use>
  static auto with_view(const S& source, Use use) -> std::invoke_result_t<Use, const TensorView&> {
    const std::optional<StridedView> elements = Reader::stored(source);
    if (elements && lies_row_major(*elements)) return use_in_place(*elements, use);
    auto tensor = copy(source);
    if (!tensor) return std::move(tensor).error();
    return use(tensor->view());
  }

 private:
  template <class Use>
  static auto use_in_place(const StridedView& elements, Use use)
      -> std::invoke_result_t<Use, const TensorView&> {
    const auto* first = static_cast<const typename Reader::Scalar*>(elements.data);
    auto view = TensorView::of(std::span(first, elements.shape.element_count()), elements.shape);
    if (!view) return std::move(view).error();
    return use(*view);
  }
};

}  // namespace tensorwire::detail
