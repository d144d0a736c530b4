#include "formats/tensors/array_tensor.h"

#include <algorithm>
#include <cassert>
#include <numeric>

#include "codec/elements/cast.h"
#include "codec/elements/conversion/underflow.h"
#include "core/threads.h"

namespace tensorwire::detail::formats {
namespace {

std::vector<std::int64_t> row_major_strides(const Shape& shape) {
  std::vector<std::int64_t> strides(shape.rank(), 1);
  // The sizes of a tensor with no elements may have any product.
  if (shape.element_count() == 0) return strides;
  for (std::size_t axis = shape.rank(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

// As StoredArray::read, with a large array cut into a part for each thread.
Status read_on_threads(const StoredArray& array, const Reading& reading, const Placement& to,
                       Checksum* checksum = nullptr) {
  constexpr std::size_t smallest_part = std::size_t{2} << 20;
  constexpr std::size_t most_parts = 1024;  // so that rounding the step up leaves none empty
  const Target target(reading.dtype, reading.out_of_range);
  const std::size_t count = array.count();
  const std::size_t parts =
      std::min({std::size_t{reading.threads}, array.byte_size() / smallest_part, most_parts});
  if (parts < 2 || !array.source->can_seek())
    return array.read_part(target, to, 0, count, checksum);

  const std::size_t step = round_up(count / parts + 1, Tensor::alignment);
  const auto size_of = [&](std::size_t part) { return std::min(step, count - part * step); };
  std::vector<Checksum> sums;
  if (checksum != nullptr) sums.assign(parts, {checksum->extend, checksum->reflected_polynomial});
  std::vector<Underflow> underflows(parts);
  TW_TRY(run_tasks(parts, reading.threads, [&](std::size_t part) {
    const OwnDescriptor own;
    return array.read_part(target, to, part * step, size_of(part),
                           sums.empty() ? nullptr : &sums[part], &underflows[part]);
  }));
  for (std::size_t part = 0; part < sums.size(); ++part) {
    checksum->join(sums[part].value, array.coding.byte_size(size_of(part)));
  }
  for (std::size_t part = 1; part < parts; ++part) underflows[0].join(std::move(underflows[part]));
  return underflows[0].settle();
}

}  // namespace

ArrayTensor::ArrayTensor(StoredArray array, Content source,
                         std::shared_ptr<const ExpectedChecksum> checksum)
    : array_(std::move(array)), source_(std::move(source)), checksum_(std::move(checksum)) {
  array_.source = source_.get();
}

void ArrayTensor::make_column_major() {
  std::vector<std::int64_t> strides(shape().rank(), 1);
  std::partial_sum(shape().begin(), shape().end() - 1, strides.begin() + 1, std::multiplies());
  set_strides(std::move(strides));
}

ArrayTensor ArrayTensor::in_memory(DType dtype, const Shape& shape, Bytes elements) {
  return {{{dtype}, shape}, std::make_shared<SliceSource>(std::span(&elements, 1))};
}

ArrayTensor ArrayTensor::of_views(std::span<const std::string_view> strings, const Shape& shape) {
  static_assert(sizeof(std::string_view) == traits(DType::complex128).size);
  return in_memory(DType::complex128, shape, std::as_bytes(strings));
}

void ArrayTensor::set_strides(std::vector<std::int64_t> strides) {
  assert(strides.size() == shape().rank());
  const std::vector<std::int64_t> usual = row_major_strides(shape());
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (shape()[axis] == 1 || array_.count() == 0) strides[axis] = usual[axis];
  }
  strides_ = strides == usual ? std::vector<std::int64_t>() : std::move(strides);
}

TensorPointer ArrayTensor::retyped(DType dtype) const {
  assert(element_size(dtype) == array_.coding.unit_size);
  auto other = std::make_shared<ArrayTensor>(*this);
  other->array_.coding.dtype = dtype;
  return other;
}

Result<Cost> ArrayTensor::cost(DType dtype) const {
  TW_TRY(Cast::check(array_.coding.dtype, dtype));
  const std::size_t count = array_.count();
  // The caller, and not the file, decides how often the rows of a part repeat.
  const std::size_t stored = selection_ != nullptr && selection_->rows ? 0 : array_.byte_size();
  return Cost{decoded_size(dtype, count), 0, stored, array_.where.offset};
}

Status ArrayTensor::fill(const Reading& reading, const Placement& to, Filled& /*filled*/) const {
  return strides_.empty() && selection_ == nullptr ? fill_dense(array_, reading, to)
                                                   : fill_view(reading, to);
}

// A tensor that is most of what the checksum covers is summed as it is read.
Status ArrayTensor::fill_dense(const StoredArray& array, const Reading& reading,
                               const Placement& to) const {
  if (checksum_ == nullptr) return read_on_threads(array, reading, to);
  constexpr std::size_t largest_header = std::size_t{1} << 17;
  const std::size_t first = array.where.first_value;
  const std::size_t size = array.byte_size();
  if (checksum_->end - checksum_->begin - size > largest_header) {
    TW_TRY(checksum_->verify_once(*source_));
    return read_on_threads(array, reading, to);
  }
  Status read = checksum_->verify_around(*source_, first, first + size, [&](Checksum& sum) {
    return read_on_threads(array, reading, to, &sum);
  });
  // Damage is the deeper cause of a value that does not fit.
  if (!read && read.error().code == ErrorCode::lossy) TW_TRY(checksum_->verify_once(*source_));
  return read;
}

// The elements are read in the order in which they are stored, and transposed on their way out.
Status ArrayTensor::fill_view(const Reading& reading, const Placement& to) const {
  if (array_.count() == 0) return {};
  std::span<const std::int64_t> rows;
  if (selection_ != nullptr && selection_->rows) rows = *selection_->rows;
  std::vector<std::size_t> order;
  for (std::size_t axis = 0; axis < shape().rank(); ++axis) {
    if (shape()[axis] != 1 || (axis == 0 && !rows.empty())) order.push_back(axis);
  }
  // An axis that only repeats comes first, so that it does not break up the runs.
  std::ranges::sort(order, std::greater(), [&](std::size_t axis) {
    return std::pair(static_cast<std::uint64_t>(strides_[axis]) - 1, SIZE_MAX - axis);
  });

  const Shape to_strides = to.strides_of(shape());
  StoredArray stored{array_.coding, {}, source_.get(), array_.where};
  Shape strides;
  std::vector<StridedAxis> axes;
  for (const std::size_t axis : order) {
    stored.shape.push_back(shape()[axis]);
    strides.push_back(to_strides[axis]);
    axes.push_back({static_cast<std::size_t>(shape()[axis]),
                    static_cast<std::size_t>(strides_[axis]), axis == 0 ? rows : rows.first(0)});
  }
  const Placement permuted(to.data, stored.shape, strides);

  bool is_dense = true;
  bool goes_back = false;
  std::size_t reach = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    is_dense = is_dense && axis->stride == reach;
    goes_back = goes_back || axis->stride < reach;
    reach += (axis->size - 1) * axis->stride;
  }
  if (is_dense && selection_ == nullptr) return fill_dense(stored, reading, permuted);

  if (checksum_ != nullptr && (reading.verify || selection_ == nullptr)) {
    TW_TRY(checksum_->verify_once(*source_));
  }
  if (!source_->can_seek()) {
    if (goes_back) return fill_from_copy(reading, to);
    if (std::ranges::adjacent_find(rows, std::greater_equal()) != rows.end())
      return fill_rows_in_order(reading, to);
  }
  const GatheredSource gathered(*source_, array_.coding, array_.where.first_value, first_,
                                std::move(axes));
  stored.coding.per_unit = 1;
  stored.source = &gathered;
  stored.where.first_value = 0;
  return read_on_threads(stored, reading, permuted);
}

// A source that cannot seek gives each row once, in order, and the rest is done in memory.
Status ArrayTensor::fill_rows_in_order(const Reading& reading, const Placement& to) const {
  std::vector<std::int64_t> sorted(selection_->rows->begin(), selection_->rows->end());
  std::ranges::sort(sorted);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  std::vector<std::int64_t> sizes(shape().begin(), shape().end());
  sizes[0] = static_cast<std::int64_t>(sorted.size());
  const Selection in_order{selection_->starts, sizes, sorted};
  ArrayTensor distinct = *this;
  distinct.array_.shape = in_order.shape;
  distinct.selection_ = &in_order;
  const auto read = distinct.read_whole(false);
  TW_TRY(read);

  std::vector<std::int64_t> places;
  for (const std::int64_t row : *selection_->rows) {
    places.push_back(std::ranges::lower_bound(sorted, row) - sorted.begin());
  }
  Filled unused;
  const Selection as_asked{selection_->starts, shape(), places};
  return in_memory(dtype(), read->shape(), read->bytes()).part(as_asked)->fill(reading, to, unused);
}

// A view that goes back and forth in a source that cannot seek needs all of that source in memory.
Status ArrayTensor::fill_from_copy(const Reading& reading, const Placement& to) const {
  const auto content = source_->read_string(0, source_->size());
  TW_TRY(content);
  const Bytes bytes = bytes_of(*content);
  ArrayTensor copy = *this;
  copy.source_ = std::make_shared<SliceSource>(std::span(&bytes, 1));
  copy.checksum_ = nullptr;
  return copy.fill_view(reading, to);
}

Result<SharedTensor> ArrayTensor::map(const Reading& reading) const {
  if (!strides_.empty()) return FileTensor::map(reading);
  auto mapped = array_.map();
  // Whatever else stops the mapping, reading either works or gives the cause.
  if (!mapped || mapped->owner() == nullptr) return FileTensor::map(reading);
  if (checksum_ == nullptr || !reading.verify) return mapped;
  const auto range = source_->map(checksum_->begin, checksum_->end - checksum_->begin);
  TW_TRY(range ? checksum_->verify_once(range->bytes) : checksum_->verify_once(*source_));
  return mapped;
}

TensorPointer ArrayTensor::part(const Selection& selection) const {
  auto part = std::make_shared<ArrayTensor>(*this);
  if (strides_.empty()) part->strides_ = row_major_strides(shape());
  if (selection.shape.element_count() != 0) {
    part->first_ += static_cast<std::size_t>(std::inner_product(
        selection.starts.begin(), selection.starts.end(), part->strides_.begin(), std::int64_t{0}));
  }
  part->array_.shape = selection.shape;
  part->selection_ = &selection;
  return part;
}

std::optional<std::uint32_t> ArrayTensor::stored_checksum() const {
  return checksum_ != nullptr ? std::optional(checksum_->value) : std::nullopt;
}

Result<Tensor> strings_from(const FileTensor& views) {
  std::vector<std::string_view> strings(views.shape().element_count());
  Filled unused;
  TW_TRY(views.fill({views.dtype()}, reinterpret_cast<std::byte*>(strings.data()), unused));
  return Tensor::from_strings(strings, views.shape());
}

}  // namespace tensorwire::detail::formats
