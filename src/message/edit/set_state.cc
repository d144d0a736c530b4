#include "message/edit/set_state.h"

#include <algorithm>

#include "message/path.h"

namespace tensorwire::detail::message {

std::optional<std::size_t> SetState::any_slot_of(std::string_view path) const {
  return index_.find(path, [this](std::size_t i) -> std::string_view { return entries_[i].path; });
}

std::optional<std::size_t> SetState::slot_of(std::string_view path) const {
  const auto slot = any_slot_of(path);
  return slot && !details_[*slot].erased ? slot : std::nullopt;
}

std::optional<std::size_t> SetState::slot_named(std::string_view wanted) const {
  if (wanted.empty()) return std::nullopt;
  constexpr std::size_t few = 256;
  if (end_ - first_ <= few) {
    std::optional<std::size_t> best;
    for (std::size_t i = first_; i < end_; ++i) {
      if (details_[i].erased || name(i) != wanted) continue;
      if (!best || details_[i].depth < details_[*best].depth) best = i;
    }
    return best;
  }

  const std::scoped_lock lock(caches_.mutex);
  if (!caches_.by_name) {
    std::set<NameKey, std::less<>> keys;
    for (std::size_t i = first_; i < end_; ++i) {
      if (!details_[i].erased && !name(i).empty()) keys.insert(name_key(i));
    }
    caches_.by_name = std::move(keys);
  }
  const auto found = caches_.by_name->lower_bound(std::tuple(wanted, -1, std::size_t{0}));
  if (found == caches_.by_name->end() || std::get<0>(*found) != wanted) return std::nullopt;
  return std::get<2>(*found);
}

std::span<const TensorSet::Entry> SetState::in_order() const {
  if (end_ - first_ == size_) return std::span(entries_).subspan(first_, size_);
  const std::scoped_lock lock(caches_.mutex);
  if (caches_.without_gaps.empty()) {
    std::vector<TensorSet::Entry> copies;
    copies.reserve(size_);
    for (std::size_t i = first_; i < end_; ++i) {
      if (!details_[i].erased) copies.push_back(entries_[i]);
    }
    caches_.without_gaps = std::move(copies);
  }
  return caches_.without_gaps;
}

std::vector<StubIdentity> SetState::parsed_identities() const {
  std::vector<StubIdentity> identities = forgotten_;
  for (std::size_t i = 0; i < slot_count(); ++i) {
    if (details_[i].was_parsed) identities.push_back(identify(name(i), details_[i].context));
  }
  return identities;
}

void SetState::reserve(std::size_t count) {
  entries_.reserve(count);
  details_.reserve(count);
  index_.reserve(count);
}

void SetState::add(TensorSet::Entry&& entry, std::string_view name, Details about) {
  append(std::move(entry), name, about);
  index_.add(entries_.back().path, entries_.size() - 1);
}

// All that can throw comes first, so that the lists stay in step. It leaves room in the index.
void SetState::append(TensorSet::Entry&& entry, std::string_view name, Details about) {
  const std::size_t slot = slot_count();
  if (slot >= std::min({entries_.capacity(), details_.capacity(), index_.capacity()})) {
    reserve(2 * slot + 1);
  }
  about.name_start = names_.size();
  about.name_size = static_cast<std::uint32_t>(name.size());
  names_ += name;
  if (caches_.by_name && !name.empty()) caches_.by_name->emplace(name, about.depth, slot);
  entries_.push_back(std::move(entry));
  details_.push_back(about);
  if (size_++ == 0) first_ = slot;
  end_ = slot + 1;
}

void SetState::set(std::string_view path, SharedTensor tensor) {
  // The caller may be iterating over the copies, so they become the entries.
  if (!caches_.without_gaps.empty()) close_gaps();
  const auto slot = any_slot_of(path);
  if (slot && !details_[*slot].erased) {
    entries_[*slot].tensor = std::move(tensor);
    details_[*slot].is_as_parsed = false;
    return;
  }

  std::string key;
  int depth = 0;
  for (PathStep& step : split_path(path).value_or(std::vector<PathStep>())) {
    key = step.quoted ? std::move(*step.subscript) : std::string();
    // A map entry is a message of its own.
    depth = std::min(depth + (step.quoted ? 2 : 1), int{INT16_MAX});
  }
  TensorSet::Entry entry{std::string(path), std::move(tensor)};
  const Details about{.depth = static_cast<std::int16_t>(depth)};
  if (slot) {
    append(std::move(entry), key, about);
    index_.move(entries_.back().path, *slot, end_ - 1);
  } else {
    add(std::move(entry), key, about);
    settle();
  }
}

void SetState::erase(std::size_t slot) {
  if (caches_.by_name) caches_.by_name->erase(name_key(slot));
  caches_.without_gaps.clear();
  entries_[slot].tensor = {};
  details_[slot].erased = true;
  --size_;
  while (first_ < end_ && details_[first_].erased) ++first_;
  while (first_ < end_ && details_[end_ - 1].erased) --end_;
  if (slot_count() > 2 * size_) close_gaps();
}

void SetState::close_gaps() {
  PathIndex index;
  std::vector<Details> details;
  std::string names;
  std::vector<StubIdentity> forgotten;
  for (std::size_t i = 0; i < slot_count(); ++i) {
    if (!details_[i].erased) {
      index.add(entries_[i].path, details.size());
      details.emplace_back(details_[i]).name_start = names.size();
      names += name(i);
    } else if (details_[i].was_parsed) {
      forgotten.push_back(identify(name(i), details_[i].context));
    }
  }
  index.settle();
  forgotten_.insert(forgotten_.end(), forgotten.begin(), forgotten.end());

  // Nothing throws from here on.
  if (caches_.without_gaps.empty()) {
    std::erase_if(entries_, [this](const TensorSet::Entry& entry) {
      return details_[static_cast<std::size_t>(&entry - entries_.data())].erased;
    });
  } else {
    entries_ = std::exchange(caches_.without_gaps, {});
  }
  index_ = std::move(index);
  details_ = std::move(details);
  names_ = std::move(names);
  caches_.by_name.reset();
  first_ = 0;
  end_ = size_;
}

void SetState::clear() noexcept {
  entries_.clear();
  details_.clear();
  names_.clear();
  index_.clear();
  forgotten_.clear();
  caches_.by_name.reset();
  caches_.without_gaps.clear();
  size_ = first_ = end_ = 0;
}

}  // namespace tensorwire::detail::message
