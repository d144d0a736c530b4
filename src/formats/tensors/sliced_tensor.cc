#include "formats/tensors/sliced_tensor.h"

#include <algorithm>

#include "codec/elements/cast.h"
#include "formats/tensors/array_tensor.h"

namespace tensorwire::detail::formats {
namespace {

// Where a block of `sizes` at `starts` goes, if all of `whole` goes to `to`.
Placement placement_of_block(const Shape& starts, const Shape& sizes, const Shape& whole,
                             const Placement& to, std::size_t element_size) {
  const Shape strides = to.strides_of(whole);
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < whole.rank(); ++axis) offset += starts[axis] * strides[axis];
  return {to.data + offset * static_cast<std::int64_t>(element_size), sizes, strides};
}

}  // namespace

Result<Cost> SlicedTensor::cost(DType dtype) const {
  TW_TRY(Cast::check(dtype_, dtype));
  Cost sum;
  for (const Piece& piece : pieces_) {
    const auto cost = piece.tensor->cost(dtype);
    TW_TRY(cost);
    sum.decoded = saturating_add(sum.decoded, cost->decoded);
    sum.stored = saturating_add(sum.stored, cost->stored);
  }
  return sum;
}

Status SlicedTensor::fill(const Reading& reading, const Placement& to, Filled& filled) const {
  if (dtype_ == DType::string) return fill_strings(reading, to, filled);
  // Underflow is judged over the whole tensor, so a narrowing needs it in one place.
  if (Cast(dtype_, reading.dtype).can_fail()) {
    const auto whole = read_whole();
    TW_TRY(whole);
    return fill_from(*whole, reading, to, filled);
  }
  for (const auto& [starts, tensor] : pieces_) {
    const std::size_t size = element_size(reading.dtype);
    TW_TRY(tensor->fill(reading, placement_of_block(starts, tensor->shape(), shape_, to, size),
                        filled));
  }
  return {};
}

Status SlicedTensor::fill_strings(const Reading& reading, const Placement& to,
                                  Filled& filled) const {
  std::vector<Tensor> parts;
  std::vector<std::string_view> whole(shape_.element_count());
  for (const auto& [starts, tensor] : pieces_) {
    auto part = tensor->read_whole();
    TW_TRY(part);
    const Strings strings = *parts.emplace_back(std::move(*part)).strings();
    const std::vector<std::string_view> views(strings.begin(), strings.end());
    const Placement place =
        placement_of_block(starts, tensor->shape(), shape_,
                           reinterpret_cast<std::byte*>(whole.data()), sizeof views[0]);
    const ArrayTensor piece = ArrayTensor::of_views(views, tensor->shape());
    TW_TRY(piece.fill({piece.dtype()}, place, filled));
  }
  const auto joined = Tensor::from_strings(whole, shape_);
  TW_TRY(joined);
  return fill_from(*joined, reading, to, filled);
}

TensorPointer SlicedTensor::part(const Selection& selection) const {
  if (dtype_ == DType::string) return FileTensor::part(selection);
  const auto make = [this, &selection](bool verify) -> Result<Tensor> {
    auto tensor = TensorAccess::uninitialised(dtype_, selection.shape);
    TW_TRY(tensor);
    const Reading reading{.dtype = dtype_, .verify = verify};
    if (!selection.rows) TW_TRY(fill_selected(selection, reading, tensor->bytes().data()));
    if (!selection.rows || selection.rows->empty()) return tensor;

    std::vector<std::int64_t> sizes(shape_.begin(), shape_.end());
    sizes[0] = 1;
    Selection one_row{selection.starts, sizes};
    std::byte* out = tensor->bytes().data();
    for (const std::int64_t row : *selection.rows) {
      one_row.starts[0] = row;
      TW_TRY(fill_selected(one_row, reading, out));
      out += tensor->bytes().size() / selection.rows->size();
    }
    return tensor;
  };
  return std::make_shared<MadeTensor>(dtype_, selection.shape, MadeTensor::Size{}, make);
}

// Each piece gives what it has of the selected ranges.
Status SlicedTensor::fill_selected(const Selection& selection, const Reading& reading,
                                   const Placement& to) const {
  for (const auto& [starts, tensor] : pieces_) {
    Selection in_piece;
    Shape in_result;
    for (std::size_t axis = 0; axis < shape_.rank(); ++axis) {
      const std::int64_t begin = std::max(selection.starts[axis], starts[axis]);
      const std::int64_t end = std::min(selection.starts[axis] + selection.shape[axis],
                                        starts[axis] + tensor->shape()[axis]);
      in_piece.starts.push_back(begin - starts[axis]);
      in_piece.shape.push_back(std::max<std::int64_t>(end - begin, 0));
      in_result.push_back(begin - selection.starts[axis]);
    }
    if (in_piece.shape.element_count() == 0) continue;
    Filled unused;
    TW_TRY(tensor->part(in_piece)->fill(
        reading,
        placement_of_block(in_result, in_piece.shape, selection.shape, to, element_size(dtype_)),
        unused));
  }
  return {};
}

}  // namespace tensorwire::detail::formats
