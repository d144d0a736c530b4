#include "tensorwire/types/tensor_set.h"

#include <algorithm>

#include "core/near_names.h"
#include "message/edit/set_state.h"
#include "message/path.h"

namespace tensorwire {
namespace detail::message {

NameIndex& SetState::add_to(Index& index, Key key, std::size_t slot) const {
  NameIndex& level = index[key == name_key ? details_[slot].depth : 0];
  level.add(text(key, slot), slot);
  return level;
}

std::optional<std::size_t> SetState::find(Key key, std::string_view wanted) const {
  constexpr std::size_t worth_an_index = 64;
  if (end_ - first_ < worth_an_index) {
    std::optional<std::size_t> best;
    for (std::size_t slot = first_; slot < end_; ++slot) {
      if (is_gap(slot) || text(key, slot) != wanted) continue;
      if (!best || details_[slot].depth < details_[*best].depth) best = slot;
    }
    return best;
  }

  const std::scoped_lock lock(caches_.mutex);
  Index& index = caches_.indexes[key];
  if (index.empty()) {
    Index built;
    for (std::size_t slot = first_; slot < end_; ++slot) add_to(built, key, slot);
    for (auto& level : built) level.second.settle();
    index = std::move(built);
  }
  std::optional<std::size_t> found;
  for (auto level = index.begin(); level != index.end() && !found; ++level) {
    level->second.find(wanted, [&](std::size_t slot) {
      if (!is_gap(slot) && text(key, slot) == wanted) found = slot;
      return found.has_value();
    });
  }
  return found;
}

std::optional<std::size_t> SetState::slot_numbered(std::uint32_t number) const {
  std::size_t slot = number;  // until gaps are closed
  if (slot >= slot_count() || details_[slot].number != number) {
    const auto found = std::ranges::lower_bound(details_, number, {}, &Details::number);
    if (found == details_.end() || found->number != number) return std::nullopt;
    slot = static_cast<std::size_t>(found - details_.begin());
  }
  return is_gap(slot) ? std::nullopt : std::optional(slot);
}

std::span<const TensorSet::Entry> SetState::in_order() const {
  if (end_ - first_ == size_) return std::span(entries_).subspan(first_, size_);
  const std::scoped_lock lock(caches_.mutex);
  if (caches_.without_gaps.empty()) {
    std::vector<TensorSet::Entry> copies;
    copies.reserve(size_);
    for (std::size_t slot = first_; slot < end_; ++slot) {
      if (!is_gap(slot)) copies.push_back(entries_[slot]);
    }
    caches_.without_gaps = std::move(copies);
  }
  return caches_.without_gaps;
}

void SetState::reserve(std::size_t count) {
  entries_.reserve(count);
  details_.reserve(count);
}

void SetState::add(TensorSet::Entry&& entry, std::string_view name, Details details) {
  // Both lists get their room first, so that running out of memory leaves them in step.
  const std::size_t slot = slot_count();
  if (slot >= std::min(entries_.capacity(), details_.capacity())) reserve(2 * slot + 1);
  details.name_start = names_.size();
  details.name_size = static_cast<std::uint32_t>(name.size());
  names_ += name;
  entries_.push_back(std::move(entry));
  details_.push_back(details);
  if (size_++ == 0) first_ = slot;
  end_ = slot + 1;
  for (const Key key : {path_key, name_key}) {
    if (caches_.indexes[key].empty()) continue;
    Index index = std::exchange(caches_.indexes[key], {});  // lost, if adding throws
    add_to(index, key, slot).settle();
    caches_.indexes[key] = std::move(index);
  }
}

void SetState::set(std::string_view path, SharedTensor tensor, Source source) {
  const std::string own_path(path);  // `path` may lie in an entry, which can move
  // The caller may be iterating over the copies, so they become the entries.
  if (!caches_.without_gaps.empty()) close_gaps();
  if (const auto slot = slot_of(own_path)) {
    // An entry's own path, as a loop over the set passes it, can mean only that entry.
    if (path.data() == entries_[*slot].path.data()) source = Source::identity;
    if (details_[*slot].source != Source::path) details_[*slot].source = source;
    entries_[*slot].tensor = std::move(tensor);
    return;
  }

  std::string key;
  int depth = 0;
  for (PathStep& step : split_path(own_path).value_or(std::vector<PathStep>())) {
    key = step.quoted ? std::move(*step.subscript) : std::string();
    // A map entry is a message of its own.
    depth = std::min(depth + (step.quoted ? 2 : 1), int{INT16_MAX});
  }
  add({own_path, std::move(tensor)}, key,
      {.depth = static_cast<std::int16_t>(depth), .source = Source::path});
}

void SetState::erase(std::size_t slot) {
  caches_.without_gaps.clear();
  entries_[slot].tensor = {};
  details_[slot].source = Source::erased;
  --size_;
  while (first_ < end_ && is_gap(first_)) ++first_;
  while (first_ < end_ && is_gap(end_ - 1)) --end_;
  if (slot_count() > 2 * size_) close_gaps();
}

void SetState::close_gaps() {
  std::vector<Details> details;
  std::string names;
  for (std::size_t slot = 0; slot < slot_count(); ++slot) {
    if (is_gap(slot)) continue;
    details.emplace_back(details_[slot]).name_start = names.size();
    names += name(slot);
  }

  // Nothing throws from here on.
  if (caches_.without_gaps.empty()) {
    std::erase_if(entries_, [this](const TensorSet::Entry& entry) {
      return is_gap(static_cast<std::size_t>(&entry - entries_.data()));
    });
  } else {
    entries_ = std::exchange(caches_.without_gaps, {});
  }
  details_ = std::move(details);
  names_ = std::move(names);
  for (Index& index : caches_.indexes) index.clear();
  first_ = 0;
  end_ = size_;
}

void SetState::clear() noexcept {
  entries_.clear();
  details_.clear();
  names_.clear();
  origins.clear();
  for (Index& index : caches_.indexes) index.clear();
  caches_.without_gaps.clear();
  size_ = first_ = end_ = 0;
}

}  // namespace detail::message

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
  SetAccess::mutable_state(*this).set(path, std::move(tensor), SetState::Source::path);
}

Result<void> TensorSet::set_by_name(std::string_view name, SharedTensor tensor) {
  return guarded([&]() -> Status {
    SetState& state = SetAccess::mutable_state(*this);
    if (const auto slot = state.slot_named(name)) {
      state.set(state.entry(*slot).path, std::move(tensor), SetState::Source::identity);
      return {};
    }
    NearNames near(name);
    for (std::size_t slot = 0; slot < state.slot_count(); ++slot) {
      if (!state.is_gap(slot)) near.consider(state.name(slot));
    }
    Error error = fail(ErrorCode::not_found, 0, "no tensor is named \"", printable(name), "\"",
                       near.suggestion());
    error.tensor = name;
    return error;
  });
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
