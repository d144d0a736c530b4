#include "codec/example/batch_column.h"

#include <algorithm>
#include <memory>

#include "core/dtype_traits.h"
#include "core/named_access.h"
#include "core/tensor_access.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

// Makes the tensor the only owner of a ColumnMemory, which is the one that it had if possible.
ColumnMemory& column_memory_of(SharedTensor& tensor) {
  if (tensor.owner().use_count() == 1) {
    // use_count orders nothing. Changing the count does, so other threads' last reads are then
    // over.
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

Result<std::int64_t*> open_row_splits(SharedTensor& tensor, std::size_t row_count) {
  Memory& memory = column_memory_of(tensor).elements;
  const std::size_t size = (row_count + 1) * sizeof(std::int64_t);
  TW_TRY(grow_column_memory(memory, 0, size, false));
  TensorAccess::point(TensorAccess::view(tensor), DType::int64, Shape{row_count + 1},
                      Bytes(memory.get(), size));
  auto* const splits = reinterpret_cast<std::int64_t*>(memory.get());
  splits[0] = 0;
  return splits;
}

}  // namespace

Status BatchColumn::open(const WantedFeature& feature, std::size_t row_count, ExampleBatch& batch) {
  wanted = &feature;
  kind = feature.kind;
  dtype = feature.dtype;
  element_size = kind == ListKind::bytes ? std::uint8_t{sizeof(std::size_t)} : traits(dtype).size;
  size = rows = 0;
  row_size = feature.count;
  tensor = &NamedAccess::tensors(batch.values)[feature.name];
  memory = &column_memory_of(*tensor);
  elements = nullptr;
  splits = nullptr;
  if (!feature.shape) {
    const auto opened =
        open_row_splits(NamedAccess::tensors(batch.row_splits)[feature.name], row_count);
    TW_TRY(opened);
    splits = *opened;
  }
  TW_TRY(reserve(saturating_multiply(row_count, row_size)));
  if (kind == ListKind::bytes) *next_offset() = 0;
  return {};
}

Status BatchColumn::reserve(std::size_t more, std::size_t more_characters) {
  const std::size_t last_offset = kind == ListKind::bytes ? 1 : 0;
  const std::size_t used = elements == nullptr ? 0 : (size + last_offset) * element_size;
  const std::size_t needed = saturating_add(size + last_offset, more);
  TW_TRY(grow_column_memory(memory->elements, used, saturating_multiply(needed, element_size),
                            is_ragged()));
  elements = memory->elements.get();
  capacity = capacity_of(memory->elements) / element_size - last_offset;
  if (more_characters == 0) return {};
  return grow_column_memory(memory->characters, *next_offset(),
                            saturating_add(*next_offset(), more_characters), true);
}

Status BatchColumn::add_row(const Feature& feature) {
  if (feature.kind == ListKind::none) return add_absent_row();
  if (feature.kind != kind) {
    return fail(ErrorCode::type_mismatch, feature.first_list, "expected ", name_of(kind), " for ",
                dtype, ", found ", name_of(feature.kind));
  }
  if (!is_ragged() && feature.count != row_size) {
    return fail(ErrorCode::invalid_tensor, feature.first_list, "expected ", row_size,
                " values for shape ", *wanted->shape, ", found ", feature.count);
  }
  TW_TRY(reserve(feature.count, feature.characters));
  if (kind == ListKind::bytes) {
    write_strings(feature, next_offset(), memory->characters.get());
  } else {
    TW_TRY(write_numbers(feature, dtype, next()));
  }
  end_row(feature.count);
  return {};
}

Status BatchColumn::add_absent_row() {
  if (is_ragged()) {
    end_row(0);
    return {};
  }
  if (!wanted->fallback) {
    return fail(ErrorCode::not_found, 0, "it is absent, and has no fallback");
  }
  const Tensor& fallback = *wanted->fallback;
  const Bytes bytes = fallback.bytes();
  const bool repeats = fallback.shape().rank() == 0;
  if (kind == ListKind::bytes) {
    TW_TRY(reserve(row_size, saturating_multiply(bytes.size(), repeats ? row_size : 1)));
    const Strings strings = *fallback.strings();
    std::size_t* const offsets = next_offset();
    for (std::size_t i = 0; i < row_size; ++i) {
      const std::string_view text = strings[repeats ? 0 : i];
      std::ranges::copy(bytes_of(text), memory->characters.get() + offsets[i]);
      offsets[i + 1] = offsets[i] + text.size();
    }
  } else if (repeats && row_size != 1) {
    simd::active().fill(bytes.data(), element_size, next(), row_size);
  } else {
    std::ranges::copy(bytes, next());
  }
  end_row(row_size);
  return {};
}

void BatchColumn::close() const {
  TensorView& view = TensorAccess::view(*tensor);
  Shape& shape = TensorAccess::shape(view);
  shape = Shape{is_ragged() ? size : rows};
  if (!is_ragged()) {
    for (const std::int64_t extent : *wanted->shape) shape.push_back(extent);
  }
  if (kind == ListKind::bytes) {
    TensorAccess::point(view, dtype, Bytes(memory->characters.get(), *next_offset()),
                        reinterpret_cast<const std::size_t*>(elements));
  } else {
    TensorAccess::point(view, dtype, Bytes(elements, size * element_size));
  }
}

}  // namespace tensorwire::detail::codec
