#pragma once

#include <cstddef>

#include "core/memory.h"
#include "core/status.h"
#include "tensorwire/types/options.h"

namespace tensorwire::detail::codec {

/// The tensor that is being charged, for the error.
struct Charged {
  DType dtype;
  const Shape& shape;
  std::size_t offset = 0;
};

/// What is left of the Limits during one call. Everything that the call finds or reads is taken
/// from it, before any memory is. It borrows the limits.
class Allowance {
 public:
  /// `input_size` is the size of the message or of the model's files, where that is known.
  explicit Allowance(const Limits& limits, std::size_t input_size = SIZE_MAX)
      : limits_(limits),
        stored_left_(saturating_multiply(input_size, 8)),
        text_left_(saturating_add(saturating_multiply(input_size, 64), limits.max_fill_bytes)) {}

  /// Memory for elements, as Limits::max_decoded_bytes counts it.
  Status take_decoded(const Charged& tensor, std::size_t size);

  /// The part of that which the input only implies. `earlier` is what other tensors still owe.
  Status take_fill(const Charged& tensor, std::size_t size, std::size_t earlier = 0);

  /// Bytes of the input that a tensor is read from. Tensors may share bytes, as tied weights do, so
  /// the input may be read eight times over. What is read beyond that counts as fill.
  Status take_stored(const Charged& tensor, std::size_t size);

  /// One more tensor, or one more entry of any other list that the input can make long.
  Status take_tensor(std::size_t offset = 0) {
    return tensors_++ < limits_.max_tensors ? Status() : too_many(offset);
  }

  /// Bytes of paths, names and keys, in which one long text can be repeated many times.
  Status take_text(std::size_t size, std::size_t offset = 0) {
    if (size > text_left_) return too_much_text(offset);
    text_left_ -= size;
    return {};
  }

  std::size_t fill_left() const {
    return fill_ < limits_.max_fill_bytes ? limits_.max_fill_bytes - fill_ : 0;
  }

  [[gnu::cold]] static Error too_many(std::size_t offset = 0);

 private:
  [[gnu::cold]] static Error too_much_text(std::size_t offset);

  const Limits& limits_;
  std::size_t decoded_ = 0;
  std::size_t fill_ = 0;
  std::size_t tensors_ = 0;
  std::size_t stored_left_;
  std::size_t text_left_;
};

/// The memory that Limits counts for a tensor. Only strings have `characters`.
std::size_t decoded_size(DType dtype, std::size_t count, std::size_t characters = 0);

}  // namespace tensorwire::detail::codec
