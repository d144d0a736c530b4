#pragma once

#include <memory>
#include <vector>

#include "codec/elements/stored_array.h"
#include "formats/tensors/expected_checksum.h"
#include "formats/tensors/file_tensor.h"
#include "formats/tensors/gathered_source.h"

namespace tensorwire::detail::formats {

/// A stored array, or a view of one with any strides. This is how nearly all weights are stored.
class ArrayTensor final : public FileTensor {
 public:
  /// `source` is the array's own, and keeps it alive.
  ArrayTensor(StoredArray array, Content source,
              std::shared_ptr<const ExpectedChecksum> checksum = {});

  /// Borrows row-major elements.
  static ArrayTensor in_memory(DType dtype, const Shape& shape, Bytes elements);

  /// Borrows views of strings as elements of their size, so that they can be selected, placed and
  /// transposed as numbers are.
  static ArrayTensor of_views(std::span<const std::string_view> strings, const Shape& shape);

  /// Makes this a view. Strides are in elements and not negative, and the source must hold every
  /// element that they reach.
  void set_strides(std::vector<std::int64_t> strides);
  /// Makes this a view whose first axis changes fastest. It must have elements, and an axis.
  void make_column_major();

  /// The same bytes, read as another dtype of the same size.
  TensorPointer retyped(DType dtype) const;

  /// Where the elements lie, if they lie end to end in row-major order, and otherwise null.
  const StoredArray* contiguous() const { return strides_.empty() ? &array_ : nullptr; }

  DType dtype() const override { return array_.coding.dtype; }
  const Shape& shape() const override { return array_.shape; }
  Result<Cost> cost(DType dtype) const override;
  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override;
  Result<SharedTensor> map(const Reading& reading) const override;
  TensorPointer part(const Selection& selection) const override;
  std::optional<std::uint32_t> stored_checksum() const override;

 private:
  Status fill_view(const Reading& reading, const Placement& to) const;
  Status fill_dense(const StoredArray& array, const Reading& reading, const Placement& to) const;
  Status fill_rows_in_order(const Reading& reading, const Placement& to) const;
  Status fill_from_copy(const Reading& reading, const Placement& to) const;

  StoredArray array_;
  Content source_;
  std::shared_ptr<const ExpectedChecksum> checksum_;
  // The rest is for views and parts.
  std::vector<std::int64_t> strides_;
  std::size_t first_ = 0;  // the number of the element whose indices are all 0
  const Selection* selection_ = nullptr;
};

/// The strings that a view or a part of ArrayTensor::of_views points to.
Result<Tensor> strings_from(const FileTensor& views);

}  // namespace tensorwire::detail::formats
