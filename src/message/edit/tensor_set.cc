#include "tensorwire/tensor_set.h"

#include <algorithm>

#include "message/edit/set_state.h"
#include "message/path.h"

namespace tensorwire {
namespace detail {

std::optional<std::size_t> SetState::index_of(std::string_view path) const {
  return index.find(path, [this](std::size_t i) -> std::string_view { return entries[i].path; });
}

void SetState::add(TensorSet::Entry&& entry, Details&& about) {
  // All that can throw comes first, so that the three stay in step.
  if (entries.size() == std::min(entries.capacity(), details.capacity())) {
    entries.reserve(2 * entries.size() + 1);
    details.reserve(entries.capacity());
  }
  index.add(entry.path);
  entries.push_back(std::move(entry));
  details.push_back(std::move(about));
}

void SetState::clear() noexcept {
  entries.clear();
  details.clear();
  index.clear();
  parsed.clear();
}

}  // namespace detail

TensorSet::TensorSet() noexcept = default;
TensorSet::TensorSet(TensorSet&& other) noexcept = default;
TensorSet::~TensorSet() = default;

TensorSet::TensorSet(const TensorSet& other)
    : state_(other.state_ ? std::make_unique<detail::SetState>(*other.state_) : nullptr) {}

TensorSet& TensorSet::operator=(TensorSet other) noexcept {
  state_ = std::move(other.state_);
  return *this;
}

const SharedTensor* TensorSet::find(std::string_view path) const& {
  const auto index = state_ ? state_->index_of(path) : std::nullopt;
  return index ? &state_->entries[*index].tensor : nullptr;
}

const SharedTensor* TensorSet::find_by_name(std::string_view name) const& {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < size() && !name.empty(); ++i) {
    const auto& details = state_->details;
    if (details[i].name == name && (!best || details[i].depth < details[*best].depth)) best = i;
  }
  return best ? &state_->entries[*best].tensor : nullptr;
}

std::string TensorSet::name_of(std::string_view path) const {
  const auto index = state_ ? state_->index_of(path) : std::nullopt;
  return index ? state_->details[*index].name : std::string();
}

void TensorSet::set(std::string_view path, SharedTensor tensor) {
  detail::SetState& state = detail::SetAccess::mutable_state(*this);
  if (const auto index = state.index_of(path)) {
    state.entries[*index].tensor = std::move(tensor);
    state.details[*index].origin.reset();
    return;
  }
  detail::SetState::Details about{};
  for (detail::PathStep& step :
       detail::split_path(path).value_or(std::vector<detail::PathStep>())) {
    about.name = step.quoted ? std::move(*step.subscript) : std::string();
    about.depth += step.quoted ? 2 : 1;  // a map entry is a message of its own
  }
  state.add({std::string(path), std::move(tensor)}, std::move(about));
  state.index.settle();
}

bool TensorSet::erase(std::string_view path) {
  const auto index = state_ ? state_->index_of(path) : std::nullopt;
  if (!index) return false;
  state_->index.erase(*index);
  state_->entries.erase(state_->entries.begin() + static_cast<std::ptrdiff_t>(*index));
  state_->details.erase(state_->details.begin() + static_cast<std::ptrdiff_t>(*index));
  return true;
}

void TensorSet::clear() noexcept {
  if (state_) state_->clear();
}

std::span<const TensorSet::Entry> TensorSet::entries() const noexcept {
  return state_ ? std::span<const Entry>(state_->entries) : std::span<const Entry>();
}

}  // namespace tensorwire
