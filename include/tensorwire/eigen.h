#pragma once

#include <Eigen/Core>
#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>
#include <utility>

#include "tensorwire/detail/eigen_destination.h"
#include "tensorwire/detail/eigen_source.h"
#include "tensorwire/tensorwire.h"

// Eigen maps over tensors. This header also lets every encoder, save and to_tensor take Eigen's
// matrices, arrays, maps, blocks and expressions. Those that are vectors at compile time have rank
// 1, and the others rank 2. Matrices, maps and blocks of either storage order are encoded from
// where they lie; an expression is evaluated into a temporary first.
namespace tensorwire {
namespace detail {

template <>
struct ElementDType<Eigen::half> : DTypeIs<DType::float16> {};
template <>
struct ElementDType<Eigen::bfloat16> : DTypeIs<DType::bfloat16> {};

/// A view, or an owner that is not a temporary.
template <class From>
concept Mappable =
    std::same_as<std::remove_cvref_t<From>, TensorView> ||
    (std::derived_from<std::remove_cvref_t<From>, OwnedView> && std::is_lvalue_reference_v<From>);

template <class From>
inline constexpr bool is_aligned_owner = std::derived_from<std::remove_cvref_t<From>, Tensor>;

/// T, made const unless `From` lends its elements for writing.
template <class T, class From>
using LentElement =
    std::conditional_t<is_aligned_owner<From> && !std::is_const_v<std::remove_reference_t<From>>, T,
                       const T>;

template <class T, class Plain>
using ConstLike = std::conditional_t<std::is_const_v<T>, const Plain, Plain>;

/// Checks the dtype and the rank, and returns `Map(elements, shape)` as `make` builds it.
template <class T, class From, class Make>
auto checked_map(From& tensor, std::size_t rank, Make make)
    -> Result<std::invoke_result_t<Make, LentElement<T, From>*, const Shape&>> {
  auto values = tensor.template values<std::remove_const_t<T>>();
  if (!values) return std::move(values).error();
  if (tensor.shape().rank() != rank) {
    return TensorView(tensor).blame(Error{ErrorCode::type_mismatch, 0,
                                          "expected a tensor of rank " + std::to_string(rank) +
                                              ", found shape " + to_string(tensor.shape())});
  }
  return make(values->data(), tensor.shape());
}

}  // namespace detail

/// What as_matrix gives. T is const for a map that only reads.
template <class T, int Alignment = Eigen::Unaligned>
using MatrixMap =
    Eigen::Map<detail::ConstLike<T, Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic,
                                                  Eigen::Dynamic, Eigen::RowMajor>>,
               Alignment>;

/// What as_vector and as_flat give: a column vector.
template <class T, int Alignment = Eigen::Unaligned>
using VectorMap =
    Eigen::Map<detail::ConstLike<T, Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic, 1>>,
               Alignment>;

/// A Result of a row-major map of a rank-2 tensor, or a `type_mismatch` for another dtype or rank.
///
/// The map borrows the elements, so a temporary owner does not compile. It is aligned over a
/// Tensor, and writable if that is not const; over a view or a SharedTensor it is neither.
template <Element T, detail::Mappable From>
auto as_matrix(From&& tensor) {
  using Map = MatrixMap<detail::LentElement<T, From>,
                        detail::is_aligned_owner<From> ? Eigen::Aligned64 : Eigen::Unaligned>;
  return detail::checked_map<T>(
      tensor, 2, [](auto* data, const Shape& shape) { return Map(data, shape[0], shape[1]); });
}

/// As as_matrix, for all the elements of a tensor of any rank, as one vector.
template <Element T, detail::Mappable From>
auto as_flat(From&& tensor) {
  using Map = VectorMap<detail::LentElement<T, From>,
                        detail::is_aligned_owner<From> ? Eigen::Aligned64 : Eigen::Unaligned>;
  return detail::checked_map<T>(tensor, tensor.shape().rank(), [](auto* data, const Shape& shape) {
    return Map(data, static_cast<Eigen::Index>(shape.element_count()));
  });
}

/// As as_matrix, for a tensor of rank 1.
template <Element T, detail::Mappable From>
auto as_vector(From&& tensor) {
  using Map = decltype(*as_flat<T>(tensor));
  return detail::checked_map<T>(tensor, 1,
                                [](auto* data, const Shape& shape) { return Map(data, shape[0]); });
}

/// Copies or evaluates an Eigen object straight into a new tensor.
template <detail::Source S>
  requires detail::EigenSource<S>
Result<Tensor> to_tensor(const S& source) {
  return detail::SourceTraits<S>::copy(source);
}

}  // namespace tensorwire
