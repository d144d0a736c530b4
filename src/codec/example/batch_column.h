#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "codec/example/feature_table.h"
#include "core/memory.h"

namespace tensorwire::detail::codec {

/// The memory of one tensor of a batch. It is the deleter of that tensor's owner, which is how the
/// next parse finds it again.
struct ColumnMemory {
  Memory elements;  // of strings, their offsets
  Memory characters;

  // Narrowing and padding copy the values from one pair of blocks to the other.
  Memory spare_elements;
  Memory spare_characters;
  bool is_swapped = false;

  Tensor decoded;  // the last serialized tensor

  void swap_with_spare() noexcept {
    elements.swap(spare_elements);
    characters.swap(spare_characters);
    is_swapped = !is_swapped;
  }

  void operator()(const void* /*owned*/) noexcept { *this = {}; }
};

/// One feature's tensor while a batch is parsed. A *row* is the values of one Feature: those of an
/// Example, or in a sequence those of a step. Rows are added in order, and lie end to end until the
/// column is closed.
struct BatchColumn {
  /// Takes the feature's places in `batch`, and the memory there unless it is shared.
  Status open(const WantedFeature& feature, std::size_t example_count, ExampleBatch& batch);

  /// Narrows and pads the values, and gives the batch's tensors their contents. An error that is
  /// about one Example sets `example`.
  Status close(std::optional<std::size_t>& example);

  /// Makes room for this many more elements, and for strings, characters.
  Status reserve(std::size_t more, std::size_t more_characters = 0);

  /// Makes room for one more step, of up to `count` values.
  bool make_room_for_step(std::size_t count) {
    const bool has_room = count <= capacity - size && (!is_ragged() || rows < step_capacity);
    return has_room || reserve_step(count);
  }

  /// Adds the row of a feature or a step. The feature may be absent.
  Status add_row(const Feature& feature);

  /// Adds the row that a serialized TensorProto holds.
  Status add_tensor(Bytes wire);

  /// Adds a row for each step of a feature list, which may be absent.
  Status add_sequence(const Feature& feature_list);

  /// Ends a row, of which `count` more elements have been written at next().
  void end_row(std::size_t count) {
    end_fixed_row(count);
    if (is_ragged()) splits[rows] = static_cast<std::int64_t>(size);
  }

  void end_fixed_row(std::size_t count) {
    size += count;
    ++rows;
  }

  void end_sequence() { sequence_splits[++sequences] = static_cast<std::int64_t>(rows); }

  /// Forgets all that came after the first `count` Examples.
  void keep_examples(std::size_t count) {
    if (wanted->sequence) sequences = count;
    rows = first_row_of(count);
    size = start_of(rows);
  }

  bool is_ragged() const { return splits != nullptr; }
  std::byte* next() const { return elements + size * element_size; }

  /// Of strings: the offset of the next one's characters, which its end follows.
  std::size_t* next_offset() const { return reinterpret_cast<std::size_t*>(elements) + size; }

  // What the usual Example needs fills one cache line.
  alignas(64) std::byte* elements = nullptr;
  std::size_t size = 0;  // in elements, as is the capacity
  std::size_t capacity = 0;
  std::size_t rows = 0;
  std::size_t row_size = 0;        // of a fixed feature
  std::int64_t* splits = nullptr;  // of a ragged one: where each row starts
  ColumnMemory* memory = nullptr;
  std::uint8_t element_size = 0;
  ListKind kind = ListKind::none;
  DType dtype = DType::float32;
  bool takes_one_number = false;

  const WantedFeature* wanted = nullptr;
  std::size_t sequences = 0;  // the Examples whose steps have all been added

 private:
  bool holds_strings() const { return dtype == DType::string; }
  std::size_t example_count() const { return wanted->sequence ? sequences : rows; }
  std::size_t first_row_of(std::size_t example) const {
    return wanted->sequence ? static_cast<std::size_t>(sequence_splits[example]) : example;
  }
  std::size_t start_of(std::size_t row) const {
    return is_ragged() ? static_cast<std::size_t>(splits[row]) : row * row_size;
  }

  // Empties the column, and makes room for `count` elements of this dtype.
  Status start(DType element_dtype, std::size_t count);
  Status reserve_step(std::size_t count);
  Status add_absent_row();
  Status add_tensor_row(const Feature& feature);
  Status append(const TensorView& from, std::size_t first, std::size_t count);
  Status append_copies(const TensorView& scalar, std::size_t count);

  void point_at_values(TensorView& view) const;
  Result<TensorView> move_values_aside(DType new_dtype, std::size_t new_count);
  Status narrow(std::optional<std::size_t>& example);
  Status pad(Shape& shape);

  std::int64_t* sequence_splits = nullptr;  // where each Example's steps start
  std::size_t step_capacity = 0;            // of `splits`
  std::size_t implied_bytes = 0;            // that serialized tensors gave, and did not store
  SharedTensor* tensor = nullptr;
  SharedTensor* example_tensor = nullptr;  // in row_splits or lengths
  SharedTensor* step_tensor = nullptr;     // in step_splits
};

}  // namespace tensorwire::detail::codec
