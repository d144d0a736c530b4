#pragma once

#include <cstddef>
#include <memory>

#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/fill.h"

namespace tensorwire::detail::codec {

/// The tensors of one message, in one block of memory. Add them all, take the memory, and then fill
/// them in the same order; so all that is cheap to refuse comes before the memory is taken.
class TensorBlock {
 public:
  explicit TensorBlock(const DecodeOptions& options) : options_(options), budget_(options.limits) {}

  /// Checks a described tensor, and charges it to the limits. Its pieces must outlive the block.
  Status add(Plan& plan, const Scan& scan);

  /// Keeps `reused` if nothing shares it and it is large enough, and otherwise replaces it.
  Status take_memory(std::shared_ptr<Memory>& reused);

  Status fill_next(const Plan& plan, Filled& filled);

 private:
  const DecodeOptions& options_;
  Budget budget_;
  std::size_t size_ = 0;
  std::byte* next_ = nullptr;
};

}  // namespace tensorwire::detail::codec
