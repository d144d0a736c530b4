#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "tensorwire/tensor.h"
#include "tensorwire/types/options.h"
#include "tensorwire/types/strided_view.h"

namespace tensorwire::detail {

TENSORWIRE_API Result<Tensor> convert_elements(Elements elements, DType dtype,
                                               OutOfRange out_of_range = OutOfRange::error);

/// Lets encoders take more than a TensorView, temporaries included. A specialisation has
///
///     template <bool PreferRowMajor, class Use> static auto with_elements(const T& source, Use
///     use);
///
/// which returns `use(view)`, a Result, for a view of either kind that lives as long as that call.
/// `PreferRowMajor` says that elements which have to be computed are best made in that order.
template <class T>
struct SourceTraits;

template <std::derived_from<OwnedView> T>
struct SourceTraits<T> {
  template <bool PreferRowMajor, class Use>
  static auto with_elements(const T& source, Use use) {
    return use(source.view());
  }
};

template <>
struct SourceTraits<StridedView> {
  template <bool PreferRowMajor, class Use>
  static auto with_elements(const StridedView& source, Use use) {
    return use(source);
  }
};

template <class T>
concept Source = requires { sizeof(SourceTraits<T>); };

template <class T>
concept SourceOrView = Source<T> || std::convertible_to<const T&, TensorView>;

/// Returns `use(elements)`, for the elements wherever they lie.
template <bool PreferRowMajor = false, SourceOrView T, class Use>
auto with_elements(const T& source, Use use) {
  if constexpr (Source<T>) {
    return SourceTraits<T>::template with_elements<PreferRowMajor>(source, use);
  } else {
    const TensorView& view = source;
    return use(view);
  }
}

/// Returns `use(view)` for a TensorView, which is of a copy if the elements lie in another order.
template <SourceOrView T, class Use>
auto with_view(const T& source, Use use) {
  return with_elements<true>(
      source, [&]<class View>(const View& view) -> std::invoke_result_t<Use, const TensorView&> {
        if constexpr (std::same_as<View, TensorView>) {
          return use(view);
        } else {
          if (const TensorView* rows = Elements(view).row_major()) return use(*rows);
          auto copy = convert_elements(view, view.dtype());
          if (!copy) return std::move(copy).error();
          return use(copy->view());
        }
      });
}

}  // namespace tensorwire::detail
