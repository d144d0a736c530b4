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

  /// Whether the elements are a file's own pages, as from map_file().
  bool is_mapped() const noexcept { return mapped_ && owner_ != nullptr; }

  /// As TensorView's, with the same owner.
  Result<SharedTensor> reshaped(Shape shape) const {
    return share(view_.reshaped(std::move(shape)));
  }
  Result<SharedTensor> rows(std::size_t first, std::size_t count) const {
    return share(view_.rows(first, count));
  }

 private:
  friend struct detail::core::TensorAccess;

  Result<SharedTensor> share(Result<TensorView> part) const {
    if (!part) return std::move(part).error();
    SharedTensor shared(std::move(*part), owner_);
    shared.mapped_ = mapped_;
    return shared;
  }

  explicit SharedTensor(const std::shared_ptr<const Tensor>& tensor)
      : OwnedView(tensor->view()), owner_(tensor) {}

  std::shared_ptr<const void> owner_;
  bool mapped_ = false;
};

}  // namespace tensorwire
