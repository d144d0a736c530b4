#pragma once

#include <concepts>

#include "tensorwire/tensor_view.h"

namespace tensorwire::detail {

/// Lets encoders take more than a TensorView, temporaries included. A specialisation has
///
///     template <class Use> static auto with_view(const T& source, Use use);
///
/// which returns `use(view)`, a Result, for a row-major view that lives as long as that call.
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

}  // namespace tensorwire::detail
