#pragma once

#include <cstddef>
#include <span>

#include "codec/elements/scatter.h"
#include "core/tensor_access.h"
#include "tensorwire/types/destination.h"

namespace tensorwire::detail::codec {

/// A destination while one tensor is written to it. The steps are check, the caller's own check of
/// the limits, take, the writing, and finish. It borrows the destination and the shape.
class Claim {
 public:
  Claim(const Destination& destination, DType dtype, const Shape& shape)
      : destination_(destination), dtype_(dtype), shape_(shape) {}

  /// Refuses a destination of another dtype or shape, and changes nothing.
  Status check() const {
    return destination_.kind == Destination::Kind::tensor ? Status() : check_typed();
  }

  /// Makes room for `size` bytes: the elements, or a table of strings and their characters. A
  /// Tensor that holds part of `input` gets new memory, and any other such destination is refused.
  Status take(std::size_t size, std::span<const Bytes> input = {});

  const Placement& placement() const { return placement_; }

  /// `bytes` are the elements or the characters, and `offsets` the table of strings.
  void finish(Bytes bytes, const std::size_t* offsets = nullptr) const {
    if (destination_.kind != Destination::Kind::tensor) return;
    TensorAccess::point(TensorAccess::view(tensor()), dtype_, shape_, bytes, offsets);
  }

  /// For elements of a fixed size.
  void finish() const;

 private:
  Tensor& tensor() const { return *static_cast<Tensor*>(destination_.object); }

  Status check_typed() const;
  Status take_tensor(std::size_t size, std::span<const Bytes> input);
  Status take_array(std::span<const Bytes> input);

  const Destination& destination_;
  DType dtype_;
  const Shape& shape_;
  Placement placement_;
  Memory old_;  // kept until the input that it holds has been read
};

/// Forgets a tensor's contents, and keeps its memory.
inline void make_empty(Tensor& tensor) { TensorAccess::view(tensor) = TensorView(); }

/// What a public call returns: `result`, after whose failure a Tensor destination is made empty.
template <class T>
Result<T> emptied_on_failure(const Destination& destination, Result<T> result) {
  if (!result && destination.kind == Destination::Kind::tensor) [[unlikely]] {
    make_empty(*static_cast<Tensor*>(destination.object));
  }
  return result;
}

}  // namespace tensorwire::detail::codec
