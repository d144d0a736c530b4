#pragma once

#include <cstddef>
#include <memory>

#include "codec/unread/unread_tensor.h"

namespace tensorwire::detail::codec {

/// The tensors that one call reads together: those of a message, a request or a model.
class TensorList {
 public:
  struct Item {
    const UnreadTensor& tensor;
    DType dtype;  // that it is wanted as
  };

  virtual std::size_t size() const = 0;
  /// With one thread, an item need only last until the next call.
  virtual Item item(std::size_t i) const = 0;
  /// `error`, naming the tensor.
  virtual Error about(std::size_t i, Error error) const = 0;
  /// Is given each tensor once it is read: in order with one thread, and from any thread with more.
  virtual void take(std::size_t i, SharedTensor tensor, const Filled& filled) = 0;

 protected:
  ~TensorList() = default;
};

struct Together {
  OutOfRange out_of_range = OutOfRange::error;
  unsigned threads = 1;
  std::pmr::memory_resource* allocator = nullptr;
  /// A tensor of this many bytes or more gets memory of its own, so that it can be freed alone.
  std::size_t apart_from = SIZE_MAX;
};

/// Checks every tensor, and takes them all from `allowance`. Gives the size of the block that they
/// will share. So all that is cheap to refuse is refused before any memory is taken.
Result<std::size_t> charge_together(const TensorList& list, Allowance& allowance,
                                    const Together& how = {});

/// Reads charged tensors into one block of `block_size` bytes, because the page faults of many
/// small blocks cost more than the reading. It uses `block` if that is large enough and nothing
/// shares it, and otherwise replaces it.
Status read_together(TensorList& list, std::size_t block_size, std::shared_ptr<Memory>& block,
                     const Together& how = {});

}  // namespace tensorwire::detail::codec
