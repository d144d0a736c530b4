#pragma once

#include <cstddef>

#include "core/status.h"
#include "tensorwire/options.h"

namespace tensorwire::detail::codec {

/// The tensor that is being charged, for the error.
struct Charged {
  DType dtype;
  const Shape& shape;
  std::size_t offset = 0;
};

/// The size limits of one call, applied to its tensors summed. It borrows the limits.
class Allowance {
 public:
  explicit Allowance(const Limits& limits) : limits_(limits) {}

  /// Memory for elements, as Limits::max_decoded_bytes counts it.
  Status take_decoded(const Charged& tensor, std::size_t size);

  /// The part of that which the input only implies. `earlier` is what other tensors still owe.
  Status take_fill(const Charged& tensor, std::size_t size, std::size_t earlier = 0);

  std::size_t fill_left() const {
    return fill_ < limits_.max_fill_bytes ? limits_.max_fill_bytes - fill_ : 0;
  }

 private:
  const Limits& limits_;
  std::size_t decoded_ = 0;
  std::size_t fill_ = 0;
};

/// The memory that Limits counts for a tensor. Only strings have `characters`.
std::size_t decoded_size(DType dtype, std::size_t count, std::size_t characters = 0);

}  // namespace tensorwire::detail::codec
