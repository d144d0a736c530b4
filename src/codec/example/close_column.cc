#include <algorithm>

#include "codec/example/batch_column.h"
#include "core/tensor_access.h"

// What becomes of a column once it has every row.
namespace tensorwire::detail::codec {
namespace {

void point_at_numbers(SharedTensor& tensor, const std::int64_t* numbers, std::size_t count) {
  TensorAccess::point(TensorAccess::view(tensor), DType::int64, Shape{count},
                      std::as_bytes(std::span(numbers, count)));
}

std::size_t longest_of(const std::int64_t* splits, std::size_t count) {
  std::int64_t longest = 0;
  for (std::size_t i = 0; i < count; ++i) longest = std::max(longest, splits[i + 1] - splits[i]);
  return static_cast<std::size_t>(longest);
}

}  // namespace

Status BatchColumn::close(std::optional<std::size_t>& example) {
  if (dtype != wanted->dtype) TW_TRY(narrow(example));
  const std::size_t examples = example_count();
  TensorView& view = TensorAccess::view(*tensor);
  Shape& shape = TensorAccess::shape(view);
  shape = Shape{wanted->has_row_splits() ? size : examples};
  if (wanted->is_padded()) TW_TRY(pad(shape));
  if (!is_ragged()) {
    for (const std::int64_t extent : *wanted->shape) shape.push_back(extent);
  }
  point_at_values(view);

  if (step_tensor != nullptr) point_at_numbers(*step_tensor, splits, rows + 1);
  if (example_tensor == nullptr) return {};
  std::int64_t* const numbers = wanted->sequence ? sequence_splits : splits;
  if (wanted->is_padded()) {
    for (std::size_t i = 0; i < examples; ++i) numbers[i] = numbers[i + 1] - numbers[i];
  }
  point_at_numbers(*example_tensor, numbers, wanted->is_padded() ? examples : examples + 1);
  return {};
}

// The view's shape must be set already.
void BatchColumn::point_at_values(TensorView& view) const {
  if (holds_strings()) {
    TensorAccess::point(view, dtype, Bytes(memory->characters.get(), *next_offset()),
                        reinterpret_cast<const std::size_t*>(elements));
  } else {
    TensorAccess::point(view, dtype, Bytes(elements, size * element_size));
  }
}

// Returns the values so far as a vector, and starts the column again in its spare memory.
Result<TensorView> BatchColumn::move_values_aside(DType new_dtype, std::size_t new_count) {
  TensorView values;
  TensorAccess::shape(values) = Shape{size};
  point_at_values(values);
  memory->swap_with_spare();
  TW_TRY(start(new_dtype, new_count));
  return values;
}

Status BatchColumn::narrow(std::optional<std::size_t>& example) {
  const std::size_t count = size;
  const auto floats = move_values_aside(wanted->dtype, count);
  TW_TRY(floats);
  size = count;
  const Cast cast(DType::float32, {dtype, wanted->out_of_range});
  const std::byte* const in = floats->bytes().data();
  Status narrowed = count == 0 ? Status() : cast.apply(in, count, elements, 0);
  if (narrowed) return {};

  // Going through the Examples one by one finds the first that is at fault. The second pass is for
  // the case that no value is too large, and so all have become zero.
  for (const bool judges_underflow : {false, true}) {
    for (std::size_t i = 0; i < example_count(); ++i) {
      const std::size_t first = start_of(first_row_of(i));
      Underflow unjudged;
      example = i;
      TW_TRY(cast.apply(in + first * sizeof(float), start_of(first_row_of(i + 1)) - first, elements,
                        0, judges_underflow ? nullptr : &unjudged));
    }
  }
  example.reset();
  return narrowed;
}

// Gives every Example as many rows as any has, and every row as many values. It adds those two
// numbers to `shape`, where they are not known beforehand.
Status BatchColumn::pad(Shape& shape) {
  const std::size_t examples = example_count();
  const std::size_t most_rows = wanted->sequence ? longest_of(sequence_splits, examples) : 1;
  const std::size_t width = is_ragged() ? longest_of(splits, rows) : row_size;
  if (wanted->sequence) shape.push_back(static_cast<std::int64_t>(most_rows));
  if (is_ragged()) shape.push_back(static_cast<std::int64_t>(width));
  const std::size_t example_size = saturating_multiply(most_rows, width);
  const std::size_t padded_size = saturating_multiply(examples, example_size);
  if (padded_size == size) return {};
  // With many empty steps and one long one, a small Example would ask for gigabytes.
  if (example_size > size && padded_size > Limits().max_fill_bytes / element_size) {
    return fail(ErrorCode::limit_exceeded, 0, "its ", size, " values would be padded to the shape ",
                shape, "; read it without `pad`");
  }

  const auto values = move_values_aside(dtype, padded_size);
  TW_TRY(values);
  const TensorView& padding = wanted->padding.view();
  for (std::size_t i = 0; i < examples; ++i) {
    const std::size_t end = first_row_of(i + 1);
    // Fixed steps need no padding between them, so they are copied together.
    for (std::size_t row = first_row_of(i); row != end;) {
      const std::size_t first = start_of(row);
      row = is_ragged() ? row + 1 : end;
      const std::size_t count = start_of(row) - first;
      TW_TRY(append(*values, first, count));
      if (is_ragged()) TW_TRY(append_copies(padding, width - count));
    }
    TW_TRY(append_copies(padding, (i + 1) * example_size - size));
  }
  return {};
}

}  // namespace tensorwire::detail::codec
