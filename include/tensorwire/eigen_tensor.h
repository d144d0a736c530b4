#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>

#include "tensorwire/detail/eigen_tensor_destination.h"
#include "tensorwire/eigen.h"

// As tensorwire/eigen.h, for Eigen's tensors of any rank and either storage order, and for their
// maps and expressions. It is a header of its own because that module is slow to compile.
namespace tensorwire {

/// What as_tensor gives. T is const for a map that only reads.
template <class T, int Rank, int Alignment = Eigen::Unaligned>
using TensorMap = Eigen::TensorMap<
    detail::ConstLike<T, Eigen::Tensor<std::remove_const_t<T>, Rank, Eigen::RowMajor>>, Alignment>;

/// As as_matrix, for a tensor of any rank.
template <Element T, int Rank, detail::Mappable From>
  requires(Rank >= 0)
auto as_tensor(From&& tensor) {
  // Eigen::TensorMap takes any alignment but Aligned16 to mean none.
  using Map = TensorMap<detail::LentElement<T, From>, Rank,
                        detail::is_aligned_owner<From> ? Eigen::Aligned16 : Eigen::Unaligned>;
  return detail::checked_map<T>(tensor, Rank, [](auto* data, [[maybe_unused]] const Shape& shape) {
    typename Map::Dimensions sizes;
    if constexpr (Rank > 0) std::copy(shape.begin(), shape.end(), &sizes[0]);
    return Map(data, sizes);
  });
}

namespace detail {

template <class Derived>
const Derived& tensor_object(const Eigen::TensorBase<Derived, Eigen::ReadOnlyAccessors>& source) {
  return static_cast<const Derived&>(source);
}

template <class S>
  requires requires(const S& source) { tensor_object(source); }
struct EigenReader<S> {
  using Object = std::remove_cvref_t<decltype(tensor_object(std::declval<const S&>()))>;
  // An expression has sizes and a storage order only through its evaluator, which computes nothing
  // until it is asked for elements.
  using Evaluator = Eigen::TensorEvaluator<const Object, Eigen::DefaultDevice>;
  using Scalar = std::remove_const_t<typename Object::Scalar>;
  using Index = typename Eigen::internal::traits<Object>::Index;

  static constexpr int rank = Eigen::internal::traits<Object>::NumDimensions;
  static constexpr int order = static_cast<int>(Evaluator::Layout);
  static constexpr bool is_always_stored = false;

  static Shape shape([[maybe_unused]] const S& source) {
    Shape shape;
    if constexpr (rank > 0) {
      const Eigen::DefaultDevice device;
      const Evaluator evaluator(tensor_object(source), device);
      for (unsigned i = 0; i < rank; ++i) shape.push_back(evaluator.dimensions()[i]);
    }
    return shape;
  }

  static const Scalar* data(const S& source) {
    const Eigen::DefaultDevice device;
    return Evaluator(tensor_object(source), device).data();
  }

  static Shape strides(const S& source) { return packed_strides(shape(source), order); }

  template <int Order>
  static void evaluate(const S& source, [[maybe_unused]] const Shape& shape, Scalar* out) {
    using Map = Eigen::TensorMap<Eigen::Tensor<Scalar, rank, order, Index>, Eigen::Aligned16>;
    typename Map::Dimensions sizes;
    if constexpr (Order == order || rank < 2) {
      for (unsigned i = 0; i != rank; ++i) sizes[i] = static_cast<Index>(shape[i]);
      Map(out, sizes) = tensor_object(source);
    } else {
      // Column-major with the axes reversed is row-major.
      Eigen::array<Index, rank> reversed_axes;
      for (unsigned i = 0; i < rank; ++i) {
        reversed_axes[i] = static_cast<Index>(rank - 1 - i);
        sizes[i] = static_cast<Index>(shape[rank - 1 - i]);
      }
      Map(out, sizes) = tensor_object(source).shuffle(reversed_axes);
    }
  }
};

}  // namespace detail
}  // namespace tensorwire
