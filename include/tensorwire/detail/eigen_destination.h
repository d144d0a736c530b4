#pragma once

#include <Eigen/Core>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tensorwire/types/destination.h"

// Makes Eigen's matrices, arrays, maps and blocks destinations.
namespace tensorwire::detail {

// By deduction, because a VectorBlock, or a user's subclass, is not its own base's `Derived`.
template <class Derived>
void is_writable_dense(Eigen::DenseBase<Derived>&);
template <class Derived>
void is_resizable_dense(Eigen::PlainObjectBase<Derived>&);

template <class A>
  requires requires(A& array) {
    is_writable_dense(array);
    { array.data() } -> std::same_as<std::remove_const_t<typename A::Scalar>*>;
    array.rowStride();
  }
struct ArrayTraits<A> {
  using Scalar = typename A::Scalar;

  static constexpr bool owns_elements = requires(A& array) { is_resizable_dense(array); };

  static ArrayLayout layout(void* object) {
    A& array = *static_cast<A*>(object);
    const Shape shape{array.rows(), array.cols()};
    ArrayLayout found{reinterpret_cast<std::byte*>(array.data()), shape,
                      Shape{array.rowStride(), array.colStride()}, shape, shape};
    if constexpr (owns_elements) {
      found.least = {fixed_or(A::RowsAtCompileTime, 0), fixed_or(A::ColsAtCompileTime, 0)};
      found.most = {fixed_or(A::MaxRowsAtCompileTime, INT64_MAX),
                    fixed_or(A::MaxColsAtCompileTime, INT64_MAX)};
    }
    return found;
  }

  static void resize([[maybe_unused]] void* object, [[maybe_unused]] const Shape& shape) {
    if constexpr (owns_elements) {
      A& array = *static_cast<A*>(object);
      // Eigen 3.4 is left with a dangling pointer if it frees its elements and gets no new ones.
      if constexpr (A::MaxSizeAtCompileTime == Eigen::Dynamic) {
        if (array.size() != shape[0] * shape[1]) typename A::PlainObject().swap(array);
      }
      array.resize(shape[0], shape[1]);
    }
  }

 private:
  static constexpr std::int64_t fixed_or(int size, std::int64_t otherwise) {
    return size == Eigen::Dynamic ? otherwise : size;
  }
};

}  // namespace tensorwire::detail
