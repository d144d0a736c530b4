#pragma once

#include <vector>

#include "formats/tensors/file_tensor.h"

namespace tensorwire::detail::formats {

/// A tensor that is stored in pieces, as a partitioned variable is. Each goes straight to its
/// place.
class SlicedTensor final : public FileTensor {
 public:
  struct Piece {
    Shape starts;
    TensorPointer tensor;
  };

  /// The pieces must cover the shape exactly.
  SlicedTensor(DType dtype, Shape shape, std::vector<Piece> pieces)
      : dtype_(dtype), shape_(std::move(shape)), pieces_(std::move(pieces)) {}

  DType dtype() const override { return dtype_; }
  const Shape& shape() const override { return shape_; }
  Result<Cost> cost(DType dtype) const override;
  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override;
  TensorPointer part(const Selection& selection) const override;

 private:
  Status fill_selected(const Selection& selection, const Reading& reading,
                       const Placement& to) const;
  Status fill_strings(const Reading& reading, const Placement& to, Filled& filled) const;

  DType dtype_;
  Shape shape_;
  std::vector<Piece> pieces_;
};

}  // namespace tensorwire::detail::formats
