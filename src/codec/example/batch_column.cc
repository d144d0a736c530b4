#include "codec/example/batch_column.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/dtype_traits.h"
#include "core/named_access.h"
#include "core/tensor_access.h"
#include "simd/kernels.h"
#include "tensorwire/decode.h"

namespace tensorwire::detail::codec {
namespace {

// Makes the tensor the only owner of a ColumnMemory, which is the one that it had if possible.
ColumnMemory& column_memory_of(SharedTensor& tensor) {
  if (tensor.owner().use_count() == 1) {
    // Reading use_count does not wait for another thread's last reads of the tensor. Copying the
    // owner changes the count, which does.
    auto* const kept = std::get_deleter<ColumnMemory>(std::shared_ptr<const void>(tensor.owner()));
    if (kept != nullptr) return *kept;
  }
  const std::shared_ptr<const void> deleted(nullptr, ColumnMemory());
  auto* const memory = std::get_deleter<ColumnMemory>(deleted);
  tensor = SharedTensor(TensorView(), std::shared_ptr<const void>(deleted, memory));
  return *memory;
}

// Keeps the first `used` bytes.
Status grow_column_memory(Memory& memory, std::size_t used, std::size_t needed,
                          bool may_grow_more) {
  if (needed <= capacity_of(memory)) return {};
  auto larger = allocate_memory(may_grow_more ? saturating_multiply(needed, 2) : needed);
  TW_TRY(larger);
  std::copy_n(memory.get(), used, larger->get());
  memory = std::move(*larger);
  return {};
}

// Gives `tensor` room for `count` numbers after a 0, and returns where they all start.
Result<std::int64_t*> open_splits(SharedTensor& tensor, std::size_t count) {
  Memory& memory = column_memory_of(tensor).elements;
  TW_TRY(grow_column_memory(memory, 0, (count + 1) * sizeof(std::int64_t), false));
  auto* const splits = reinterpret_cast<std::int64_t*>(memory.get());
  splits[0] = 0;
  return splits;
}

}  // namespace

Status BatchColumn::open(const WantedFeature& feature, std::size_t example_count,
                         ExampleBatch& batch) {
  const auto place_in = [&](NamedTensors& tensors) {
    return &NamedAccess::tensors(tensors)[feature.rename];
  };
  *this = BatchColumn();
  wanted = &feature;
  kind = feature.kind;
  row_size = feature.count;
  takes_one_number = row_size == 1 && !feature.serialized;
  tensor = place_in(batch.values);
  memory = &column_memory_of(*tensor);
  if (memory->is_swapped) memory->swap_with_spare();

  // Lengths are splits until the column is closed.
  if (feature.sequence || !feature.shape) {
    example_tensor = place_in(feature.is_padded() ? batch.lengths : batch.row_splits);
    const auto opened = open_splits(*example_tensor, example_count);
    TW_TRY(opened);
    (feature.sequence ? sequence_splits : splits) = *opened;
  }
  if (feature.has_step_splits()) {
    step_tensor = place_in(batch.step_splits);
    const auto opened = open_splits(*step_tensor, example_count);
    TW_TRY(opened);
    splits = *opened;
  }
  return start(feature.parsed_as,
               feature.sequence ? 0 : saturating_multiply(example_count, row_size));
}

Status BatchColumn::start(DType element_dtype, std::size_t count) {
  dtype = element_dtype;
  element_size = holds_strings() ? std::uint8_t{sizeof(std::size_t)} : traits(dtype).size;
  size = 0;
  elements = nullptr;
  TW_TRY(reserve(count));
  if (holds_strings()) *next_offset() = 0;
  return {};
}

Status BatchColumn::reserve(std::size_t more, std::size_t more_characters) {
  const std::size_t last_offset = holds_strings() ? 1 : 0;
  const std::size_t used = elements == nullptr ? 0 : (size + last_offset) * element_size;
  const std::size_t needed = saturating_add(size + last_offset, more);
  TW_TRY(grow_column_memory(memory->elements, used, saturating_multiply(needed, element_size),
                            size != 0 && (is_ragged() || wanted->sequence)));
  elements = memory->elements.get();
  capacity = capacity_of(memory->elements) / element_size - last_offset;
  if (more_characters == 0) return {};
  return grow_column_memory(memory->characters, *next_offset(),
                            saturating_add(*next_offset(), more_characters), true);
}

Status BatchColumn::reserve_step(std::size_t count) {
  TW_TRY(reserve(count));
  if (!is_ragged()) return {};
  Memory& steps = column_memory_of(*step_tensor).elements;
  TW_TRY(grow_column_memory(steps, (rows + 1) * sizeof *splits, (rows + 2) * sizeof *splits, true));
  splits = reinterpret_cast<std::int64_t*>(steps.get());
  step_capacity = capacity_of(steps) / sizeof *splits - 1;
  return {};
}

Status BatchColumn::add_row(const Feature& feature) {
  if (feature.kind == ListKind::none &&
      (feature.role == Feature::Role::absent || !wanted->needs_list)) {
    return add_absent_row();
  }
  if (feature.kind != kind) {
    return fail(ErrorCode::type_mismatch, feature.first_list, "expected ", name_of(kind), " for ",
                wanted->serialized ? "a serialized tensor" : to_string(wanted->dtype), ", found ",
                name_of(feature.kind));
  }
  if (wanted->serialized) return add_tensor_row(feature);
  if (!is_ragged() && feature.count != row_size) {
    return fail(ErrorCode::invalid_tensor, feature.first_list, "expected ", row_size,
                " values for shape ", *wanted->shape, ", found ", feature.count);
  }
  TW_TRY(reserve(feature.count, feature.characters));
  if (kind == ListKind::bytes) {
    write_strings(feature, next_offset(), memory->characters.get());
  } else {
    TW_TRY(write_numbers(feature, {dtype, wanted->out_of_range}, next()));
  }
  end_row(feature.count);
  return {};
}

Status BatchColumn::add_absent_row() {
  if (!is_ragged() && !wanted->fallback) {
    return fail(ErrorCode::not_found, 0, "it is absent, and has no fallback");
  }
  if (!is_ragged()) {
    const TensorView& fallback = wanted->fallback->view();
    TW_TRY(fallback.shape().rank() == 0 ? append_copies(fallback, row_size)
                                        : append(fallback, 0, row_size));
  }
  end_row(0);
  return {};
}

Status BatchColumn::add_tensor_row(const Feature& feature) {
  if (feature.count == 0 && is_ragged()) return add_absent_row();
  if (feature.count != 1) {
    return fail(ErrorCode::invalid_tensor, feature.first_list,
                "expected one serialized tensor, found ", feature.count);
  }
  const Bytes wire = only_string(feature);
  Status added = add_tensor(wire);
  if (added) return {};
  Error error = in_context("its serialized tensor", std::move(added).error());
  const auto place = static_cast<std::size_t>(wire.data() - feature.entry.buffered().data());
  error.offset += feature.entry.offset() + place;
  return error;
}

Status BatchColumn::add_tensor(Bytes wire) {
  const auto info = inspect(wire);
  TW_TRY(info);
  if (info->dtype != dtype && !Cast::exists(info->dtype, dtype)) {
    return fail(ErrorCode::type_mismatch, 0, "expected ", dtype, ", found ", info->dtype);
  }
  if (!is_ragged() && info->shape != *wanted->shape) {
    return fail(ErrorCode::invalid_tensor, 0, "expected the shape ", *wanted->shape, ", found ",
                info->shape);
  }
  // A few bytes can stand for many equal values. No shape bounds a ragged feature, so the limit on
  // those is for the whole batch.
  DecodeOptions options{.convert_to = dtype, .out_of_range = wanted->out_of_range};
  options.limits.max_fill_bytes -= std::min(options.limits.max_fill_bytes, implied_bytes);
  Tensor& decoded = memory->decoded;
  TW_TRY(decode_into(wire, decoded, options));
  const std::size_t count = decoded.shape().element_count();
  if (is_ragged()) {
    implied_bytes += decoded.bytes().size() - std::min(decoded.bytes().size(), 8 * wire.size());
  }
  TW_TRY(append(decoded.view(), 0, count));
  end_row(0);
  return {};
}

Status BatchColumn::add_sequence(const Feature& feature_list) {
  if (feature_list.role == Feature::Role::absent && !is_ragged() && !wanted->allow_missing) {
    return fail(ErrorCode::not_found, 0,
                "the feature list is absent, and allow_missing is not set");
  }
  TW_TRY(for_each_step(feature_list, [&](const Feature& step) -> Status {
    TW_TRY(reserve_step(0));
    return add_row(step);
  }));
  end_sequence();
  return {};
}

Status BatchColumn::append(const TensorView& from, std::size_t first, std::size_t count) {
  if (count == 0) return {};
  if (count > capacity - size) TW_TRY(reserve(count));
  if (!holds_strings()) {
    std::memcpy(next(), from.bytes().data() + first * element_size, count * element_size);
    size += count;
    return {};
  }
  const Strings strings = *from.strings();
  for (std::size_t i = first; i < first + count; ++i, ++size) {
    const Bytes text = bytes_of(strings[i]);
    if (text.size() > capacity_of(memory->characters) - *next_offset()) {
      TW_TRY(reserve(0, text.size()));
    }
    std::size_t* const offsets = next_offset();
    std::ranges::copy(text, memory->characters.get() + offsets[0]);
    offsets[1] = offsets[0] + text.size();
  }
  return {};
}

Status BatchColumn::append_copies(const TensorView& scalar, std::size_t count) {
  if (holds_strings() || count <= 1) {
    for (std::size_t i = 0; i < count; ++i) TW_TRY(append(scalar, 0, 1));
    return {};
  }
  if (count > capacity - size) TW_TRY(reserve(count));
  simd::active().fill(scalar.bytes().data(), element_size, next(), count);
  size += count;
  return {};
}

}  // namespace tensorwire::detail::codec
