#pragma once

#include <memory>
#include <utility>

#include "tensorwire/tensor.h"

namespace tensorwire {

/// A read-only view and the owner that keeps it alive. It has TensorView's accessors, and an lvalue
/// converts to one. Copies share the elements, and may be used from any thread.
class SharedTensor : public detail::OwnedView {
 public:
  SharedTensor() = default;

  /// Takes the tensor's memory; nothing is copied.
  SharedTensor(Tensor&& tensor) : SharedTensor(std::make_shared<const Tensor>(std::move(tensor))) {}

  /// The viewed elements must stay as they are for as long as `owner` lives.
  SharedTensor(TensorView view, std::shared_ptr<const void> owner) noexcept
      : OwnedView(std::move(view)), owner_(std::move(owner)) {}

  const std::shared_ptr<const void>& owner() const noexcept { return owner_; }

  /// Whether the elements are a file's own pages, from map_file() or TensorRef::map().
  bool is_mapped() const noexcept { return mapped_ && owner_ != nullptr; }

 private:
  friend struct detail::TensorAccess;

  explicit SharedTensor(const std::shared_ptr<const Tensor>& tensor)
      : OwnedView(tensor->view()), owner_(tensor) {}

  std::shared_ptr<const void> owner_;
  bool mapped_ = false;
};

}  // namespace tensorwire
