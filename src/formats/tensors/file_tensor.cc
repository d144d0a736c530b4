#include "formats/tensors/file_tensor.h"

#include <algorithm>
#include <map>

#include "codec/elements/cast.h"
#include "codec/elements/string_table.h"
#include "formats/tensors/array_tensor.h"

namespace tensorwire::detail::formats {
namespace {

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
    const Strings strings = *whole->strings();
    const std::vector<std::string_view> views(strings.begin(), strings.end());
    const auto selected =
        strings_from(*ArrayTensor::of_views(views, whole->shape()).part(selection_));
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

TensorPointer FileTensor::part(const Selection& selection) const {
  return std::make_shared<PartOfWhole>(*this, selection);
}

Result<Tensor> FileTensor::read(const Reading& reading, const Allowance& allowance) const {
  Tensor tensor;
  TW_TRY(read_one(*this, reading, allowance, destination_of(tensor)));
  return tensor;
}

Result<Tensor> FileTensor::read_whole(bool verify) const {
  const Limits none{.max_fill_bytes = SIZE_MAX};
  return read({.dtype = dtype(), .verify = verify}, Allowance(none));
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
