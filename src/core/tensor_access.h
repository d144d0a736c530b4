#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "core/memory.h"
#include "core/status.h"
#include "tensorwire/types/shared_tensor.h"

namespace tensorwire::detail::core {

/// TensorFlow's limit, which we apply to every tensor.
inline constexpr std::size_t max_rank = 254;

/// The number of elements; an error for a negative size, an overflow or too high a rank.
Result<std::size_t> checked_element_count(const Shape& shape, std::size_t error_offset = 0);

/// The size of the elements of a fixed-size dtype; an error for any other, or for a bad shape.
Result<std::size_t> checked_byte_size(DType dtype, const Shape& shape);

/// In memory, a string tensor is `count + 1` offsets, then its characters from the next multiple of
/// 64 bytes.
constexpr std::size_t string_table_size(std::size_t count) {
  return round_up(saturating_multiply(saturating_add(count, 1), sizeof(std::size_t)),
                  Tensor::alignment);
}

/// The library's way into tensors, for code that has done the checks itself.
struct TensorAccess {
  static void point(TensorView& view, DType dtype, const Shape& shape, Bytes bytes,
                    const std::size_t* offsets = nullptr) {
    view.shape_ = shape;
    point(view, dtype, bytes, offsets);
  }

  /// For a view whose shape has been set in place.
  static void point(TensorView& view, DType dtype, Bytes bytes,
                    const std::size_t* offsets = nullptr) {
    view.dtype_ = dtype;
    view.whose_ = Whose::own;  // A reused tensor may have held a request's values before.
    view.bytes_ = bytes;
    view.offsets_ = offsets;
  }

  static Whose& whose(TensorView& view) { return view.whose_; }
  static Shape& shape(TensorView& view) { return view.shape_; }
  static const std::size_t* offsets(const TensorView& view) { return view.offsets_; }
  static TensorView& view(OwnedView& owner) { return owner.view_; }
  static Memory& memory(Tensor& tensor) { return tensor.memory_; }

  /// A tensor of a fixed-size dtype whose elements the caller must write.
  static Result<Tensor> uninitialised(DType dtype, const Shape& shape);

  static SharedTensor mapped(TensorView view, std::shared_ptr<const void> mapping) {
    SharedTensor tensor(std::move(view), std::move(mapping));
    tensor.mapped_ = true;
    return tensor;
  }
};

}  // namespace tensorwire::detail::core
