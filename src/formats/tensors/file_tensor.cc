#include "formats/tensors/file_tensor.h"

#include <algorithm>
#include <map>

#include "codec/elements/cast.h"
#include "codec/elements/string_table.h"
#include "formats/tensors/array_tensor.h"

namespace tensorwire::detail::formats {
namespace {

// The views of the strings are selected as any other elements of their size would be.
Result<Tensor> select_strings(const Tensor& whole, const Selection& selection) {
  static_assert(sizeof(std::string_view) == traits(DType::complex128).size);
  const Strings strings = *whole.strings();
  const std::vector<std::string_view> views(strings.begin(), strings.end());
  const auto all =
      ArrayTensor::in_memory(DType::complex128, whole.shape(), std::as_bytes(std::span(views)));
  std::vector<std::string_view> selected(selection.shape.element_count());
  Filled unused;
  TW_TRY(all.part(selection)->fill({DType::complex128},
                                   reinterpret_cast<std::byte*>(selected.data()), unused));
  return Tensor::from_strings(selected, selection.shape);
}

// A part of a tensor that can only be read whole.
class PartOfWhole final : public FileTensor {
 public:
  PartOfWhole(const FileTensor& whole, const Selection& selection)
      : whole_(whole), selection_(selection) {}

  DType dtype() const override { return whole_.dtype(); }
  const Shape& shape() const override { return selection_.shape; }

  Result<Cost> cost(DType wanted) const override {
    TW_TRY(Cast::check(dtype(), wanted));
    auto cost = whole_.cost(dtype());
    TW_TRY(cost);
    cost->fill = whole_.exact_fill(*cost, dtype());
    // The characters of a string are there once for each time that its row is asked for.
    const std::size_t characters =
        cost->decoded - decoded_size(dtype(), whole_.shape().element_count());
    cost->decoded = decoded_size(wanted, shape().element_count(),
                                 saturating_multiply(characters, most_repeats()));
    return cost;
  }

  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override {
    const auto whole = whole_.read_whole();
    TW_TRY(whole);
    if (dtype() != DType::string) {
      return ArrayTensor::in_memory(dtype(), whole->shape(), whole->bytes())
          .part(selection_)
          ->fill(reading, to, filled);
    }
    const auto selected = select_strings(*whole, selection_);
    TW_TRY(selected);
    return fill_from(*selected, reading, to, filled);
  }

 private:
  std::size_t most_repeats() const {
    if (!selection_.rows || dtype() != DType::string) return 1;
    std::map<std::int64_t, std::size_t> counts;
    std::size_t most = 0;
    for (const std::int64_t row : *selection_.rows) most = std::max(most, ++counts[row]);
    return most;
  }

  const FileTensor& whole_;
  const Selection& selection_;
};

}  // namespace

Result<Selection> Selection::of(const ReadOptions& options, const Shape& whole) {
  std::vector<std::int64_t> sizes(whole.begin(), whole.end());
  Selection selection{std::vector<std::int64_t>(whole.rank()), {}};
  const bool has_rows = options.rows.is_given();
  if (has_rows && !options.slice.empty()) {
    return fail(ErrorCode::unsupported, 0, "expected a slice or rows, found both");
  }
  if (const std::size_t axes = has_rows ? 1 : options.slice.size(); axes > whole.rank()) {
    return fail(ErrorCode::type_mismatch, 0, "expected a selection of at most the ", whole.rank(),
                " axes of shape ", whole, ", found one of ", axes);
  }
  for (std::size_t axis = 0; axis < options.slice.size(); ++axis) {
    const auto [begin, end] = options.slice[axis];
    if (begin < 0 || end < begin || end > whole[axis]) {
      return fail(ErrorCode::type_mismatch, 0, "expected a range inside axis ", axis, " of shape ",
                  whole, ", found ", begin, ":", end);
    }
    selection.starts[axis] = begin;
    sizes[axis] = end - begin;
  }
  for (const std::int64_t row : options.rows) {
    if (row >= 0 && row < whole[0]) continue;
    return fail(ErrorCode::type_mismatch, 0, "expected rows inside shape ", whole, ", found row ",
                row);
  }
  if (has_rows) {
    selection.rows = options.rows;
    sizes[0] = static_cast<std::int64_t>(options.rows.size());
  }
  selection.shape = sizes;
  TW_TRY(checked_element_count(selection.shape));
  return selection;
}

TensorPointer FileTensor::part(const Selection& selection) const {
  return std::make_shared<PartOfWhole>(*this, selection);
}

Result<Tensor> FileTensor::read_whole(bool verify) const {
  const Limits none{.max_fill_bytes = SIZE_MAX};
  Tensor tensor;
  TW_TRY(read_one(*this, {.dtype = dtype(), .verify = verify}, Allowance(none),
                  destination_of(tensor)));
  return tensor;
}

Result<Cost> MadeTensor::cost(DType dtype) const {
  TW_TRY(Cast::check(dtype_, dtype));
  return Cost{decoded_size(dtype, shape_.element_count(), size_.characters),
              decoded_size(dtype, size_.implied), size_.stored};
}

Status MadeTensor::fill(const Reading& reading, const Placement& to, Filled& filled) const {
  const auto made = make_(reading.verify);
  TW_TRY(made);
  if (made->dtype() != dtype_ || made->shape() != shape_ ||
      (dtype_ == DType::string && made->bytes().size() > size_.characters)) {
    return fail(ErrorCode::malformed, 0, "the input changed while it was read");
  }
  return fill_from(*made, reading, to, filled);
}

Status fill_from(const TensorView& tensor, const Reading& reading, const Placement& to,
                 Filled& filled) {
  if (tensor.dtype() != DType::string) {
    return ArrayTensor::in_memory(tensor.dtype(), tensor.shape(), tensor.bytes())
        .fill(reading, to, filled);
  }
  StringTable table(to.data, tensor.shape().element_count(), tensor.bytes().size());
  for (const std::string_view text : *tensor.strings()) table.add(text.size());
  std::ranges::copy(tensor.bytes(), table.chars);
  filled.bytes = table.bytes();
  filled.offsets = table.offsets;
  return {};
}

}  // namespace tensorwire::detail::formats
