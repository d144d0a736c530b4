#include "tensorwire/tensor_set.h"

#include "message/edit/set_state.h"

namespace tensorwire {

using namespace detail::message;

TensorSet::TensorSet() noexcept = default;
TensorSet::TensorSet(TensorSet&& other) noexcept = default;
TensorSet::~TensorSet() = default;

TensorSet::TensorSet(const TensorSet& other)
    : state_(other.state_ ? std::make_unique<SetState>(*other.state_) : nullptr) {}

TensorSet& TensorSet::operator=(TensorSet other) noexcept {
  state_ = std::move(other.state_);
  return *this;
}

const SharedTensor* TensorSet::find(std::string_view path) const& {
  const auto slot = state_ ? state_->slot_of(path) : std::nullopt;
  return slot ? &state_->entry(*slot).tensor : nullptr;
}

const SharedTensor* TensorSet::find_by_name(std::string_view name) const& {
  const auto slot = state_ ? state_->slot_named(name) : std::nullopt;
  return slot ? &state_->entry(*slot).tensor : nullptr;
}

std::string TensorSet::name_of(std::string_view path) const {
  const auto slot = state_ ? state_->slot_of(path) : std::nullopt;
  return slot ? std::string(state_->name(*slot)) : std::string();
}

void TensorSet::set(std::string_view path, SharedTensor tensor) {
  // The path may be an entry's own, which can move.
  SetAccess::mutable_state(*this).set(std::string(path), std::move(tensor));
}

bool TensorSet::erase(std::string_view path) {
  const auto slot = state_ ? state_->slot_of(path) : std::nullopt;
  if (slot) state_->erase(*slot);
  return slot.has_value();
}

void TensorSet::clear() noexcept {
  if (state_) state_->clear();
}

std::size_t TensorSet::size() const noexcept { return state_ ? state_->size() : 0; }

std::span<const TensorSet::Entry> TensorSet::entries() const {
  return state_ ? state_->in_order() : std::span<const Entry>();
}

}  // namespace tensorwire
