#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <unsupported/Eigen/CXX11/Tensor>

#include "tensorwire/types/destination.h"

// Makes Eigen's tensors, and maps of them, destinations.
namespace tensorwire::detail {

template <class Scalar, int Rank, int Options, class Index>
auto resizable_tensor(Eigen::Tensor<Scalar, Rank, Options, Index>& tensor) -> decltype(tensor) {
  return tensor;
}
template <class Scalar, class Sizes, int Options, class Index>
void is_fixed_tensor(Eigen::TensorFixedSize<Scalar, Sizes, Options, Index>&);
template <class Plain, int Options>
void is_tensor_map(Eigen::TensorMap<Plain, Options>&);

template <class A>
concept ResizableTensor = requires(A& array) { resizable_tensor(array); };
template <class A>
concept MappedTensor = requires(A& array) { is_tensor_map(array); };

template <class A>
  requires(ResizableTensor<A> || MappedTensor<A> || requires(A& a) { is_fixed_tensor(a); }) &&
          requires(A& array) {
            { array.data() } -> std::same_as<std::remove_const_t<typename A::Scalar>*>;
          }
struct ArrayTraits<A> {
  using Scalar = typename A::Scalar;
  using Index = typename A::Index;

  static constexpr bool owns_elements = !MappedTensor<A>;
  static constexpr std::size_t rank = A::NumIndices;

  static ArrayLayout layout(void* object) {
    A& array = *static_cast<A*>(object);
    ArrayLayout found;
    found.data = reinterpret_cast<std::byte*>(array.data());
    if constexpr (rank > 0) {
      for (unsigned i = 0; i < rank; ++i) found.shape.push_back(array.dimension(i));
    }
    constexpr bool row_major = static_cast<int>(A::Layout) == static_cast<int>(Eigen::RowMajor);
    for (std::size_t i = 0; i != rank; ++i) {
      std::int64_t stride = 1;
      for (std::size_t k = 0; k != rank && array.size() != 0; ++k) {
        if (row_major ? k > i : k < i) stride *= found.shape[k];
      }
      found.strides.push_back(stride);
      found.least.push_back(ResizableTensor<A> ? 0 : found.shape[i]);
      found.most.push_back(ResizableTensor<A> ? std::numeric_limits<Index>::max() : found.shape[i]);
    }
    return found;
  }

  static void resize([[maybe_unused]] void* object, [[maybe_unused]] const Shape& shape) {
    if constexpr (ResizableTensor<A> && rank > 0) {
      auto& array = resizable_tensor(*static_cast<A*>(object));
      Eigen::array<Index, rank> sizes{};
      // Eigen 3.4 is left with a dangling pointer if it frees its elements and gets no new ones.
      if (static_cast<std::size_t>(array.size()) != shape.element_count()) array.resize(sizes);
      for (unsigned i = 0; i < rank; ++i) sizes[i] = static_cast<Index>(shape[i]);
      array.resize(sizes);
    }
  }
};

}  // namespace tensorwire::detail
