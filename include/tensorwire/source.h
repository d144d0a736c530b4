#pragma once

#include <concepts>

#include "tensorwire/tensor_view.h"

namespace tensorwire::detail {

/// Borrowed elements of a fixed size that lie at even steps along each axis, in any order.
struct StridedView {
  DType dtype;
  Shape shape;
  Shape strides;     // in elements; they may be negative or 0
  const void* data;  // the element whose indices are all 0
};

/// Lets encoders take more than a TensorView, temporaries included. A specialisation has
///
///     template <class Use> static auto with_view(const T& source, Use use);
///
/// which returns `use(view)`, a Result, for a row-major view that lives as long as that call.
/// If making one can cost a copy, it also has `with_elements`, which may give a StridedView
/// instead.
template <class T>
struct SourceTraits;

template <std::derived_from<OwnedView> T>
struct SourceTraits<T> {
  template <class Use>
  static auto with_view(const T& source, Use use) {
    return use(source.view());
  }
};

template <class T>
concept Source = requires { sizeof(SourceTraits<T>); };

template <Source T, class Use>
auto with_view(const T& source, Use use) {
  return SourceTraits<T>::with_view(source, use);
}

/// Calls `use` with a TensorView or `use_strided` with a StridedView, whichever is the cheaper.
template <Source T, class Use, class UseStrided>
auto with_elements(const T& source, Use use, [[maybe_unused]] UseStrided use_strided) {
  if constexpr (requires { SourceTraits<T>::with_elements(source, use, use_strided); }) {
    return SourceTraits<T>::with_elements(source, use, use_strided);
  } else {
    return with_view(source, use);
  }
}

}  // namespace tensorwire::detail
