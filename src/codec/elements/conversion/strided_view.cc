#include "tensorwire/types/strided_view.h"

#include "codec/elements/scatter.h"
#include "core/tensor_access.h"

namespace tensorwire {

using namespace detail::codec;

Result<StridedView> StridedView::of(DType dtype, Shape shape, Shape strides, const void* data) {
  return guarded([&]() -> Result<StridedView> {
    const auto size = check_strides(dtype, shape, strides, data);
    TW_TRY(size);
    StridedView view;
    view.is_row_major_ = true;
    std::int64_t inner_count = 1;
    for (std::size_t axis = shape.rank(); *size != 0 && axis-- != 0; inner_count *= shape[axis]) {
      view.is_row_major_ &= shape[axis] == 1 || strides[axis] == inner_count;
    }
    TensorAccess::shape(view.rows_) = std::move(shape);
    TensorAccess::point(view.rows_, dtype,
                        Bytes(static_cast<const std::byte*>(data), view.is_row_major_ ? *size : 0));
    view.strides_ = std::move(strides);
    return view;
  });
}

}  // namespace tensorwire
