#pragma once

#include <cstddef>
#include <cstdint>

#include "codec/example/feature_table.h"
#include "core/memory.h"

namespace tensorwire::detail::codec {

/// The memory of one tensor of a batch. It is the deleter of that tensor's owner, which is how the
/// next parse finds it again.
struct ColumnMemory {
  Memory elements;  // of strings, their offsets
  Memory characters;

  void operator()(const void* /*owned*/) noexcept { *this = {}; }
};

/// One feature's tensor while a batch is parsed. Rows are added in order, each exactly once.
struct BatchColumn {
  /// Takes the feature's place in `batch`, and the memory there unless it is shared.
  Status open(const WantedFeature& feature, std::size_t row_count, ExampleBatch& batch);

  /// Gives the batch's tensors their contents, once every row has been added.
  void close() const;

  /// Makes room for this many more elements, and for strings, characters.
  Status reserve(std::size_t more, std::size_t more_characters = 0);

  /// Adds the row of an Example that has this feature, or of one that has none.
  Status add_row(const Feature& feature);
  Status add_absent_row();

  /// Ends a row whose `count` elements have been written at next().
  void end_row(std::size_t count) {
    end_fixed_row(count);
    if (is_ragged()) splits[rows] = static_cast<std::int64_t>(size);
  }

  void end_fixed_row(std::size_t count) {
    size += count;
    ++rows;
  }

  /// Forgets the last row.
  void drop_row() {
    --rows;
    size = is_ragged() ? static_cast<std::size_t>(splits[rows]) : size - row_size;
  }

  bool is_ragged() const { return splits != nullptr; }
  std::byte* next() const { return elements + size * element_size; }

  /// Of strings: the offset of the next one's characters, which its end follows.
  std::size_t* next_offset() const { return reinterpret_cast<std::size_t*>(elements) + size; }

  // What the usual Example needs fills one cache line.
  alignas(64) std::byte* elements;
  std::size_t size;  // in elements, as is the capacity
  std::size_t capacity;
  std::size_t rows;
  std::size_t row_size;  // of a fixed feature
  std::int64_t* splits;
  ColumnMemory* memory;
  std::uint8_t element_size;
  ListKind kind;
  DType dtype;

  const WantedFeature* wanted;
  SharedTensor* tensor;
};

}  // namespace tensorwire::detail::codec
