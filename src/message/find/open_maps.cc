#include "message/find/open_maps.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <string>

namespace tensorwire::detail::message {

void OpenMaps::settle(std::size_t first) {
  if (size() - first > 1 && !has_few_distinct_keys(first)) mark_replaced(first);
  entries_.erase(std::remove_if(entries_.begin() + static_cast<std::ptrdiff_t>(first),
                                entries_.end(), [](const Entry& entry) { return !entry.matters; }),
                 entries_.end());
}

// A node has a few attributes, and comparing their keys in place costs less than sorting.
bool OpenMaps::has_few_distinct_keys(std::size_t first) const {
  std::array<std::string_view, 4> keys;
  const std::size_t count = size() - first;
  if (count > keys.size()) return false;
  for (std::size_t i = 0; i < count; ++i) {
    const Entry& entry = entries_[first + i];
    const auto key = entry.key.whole_text(*entry.route->key);
    if (!key || std::find(keys.data(), keys.data() + i, *key) != keys.data() + i) return false;
    keys[i] = *key;
  }
  return true;
}

void OpenMaps::mark_replaced(std::size_t first) {
  hashes_.clear();
  for (std::size_t i = first; i < size(); ++i) {
    const Entry& entry = entries_[i];
    const auto text = entry.key.whole_text(*entry.route->key);
    const std::hash<std::string_view> hash;
    hashes_.emplace_back(text ? hash(*text) : hash(entry.key.to_string(*entry.route->key)), i);
  }
  std::ranges::sort(hashes_, std::greater<>());

  // Of the entries with one hash, the last comes first. Keys chosen to collide cannot slow a tree.
  std::set<std::pair<std::uint32_t, std::string>> seen;
  for (std::size_t i = 0; i < hashes_.size(); ++i) {
    const auto [hash, place] = hashes_[i];
    if (i == 0 || hashes_[i - 1].first != hash) {
      if (i + 1 == hashes_.size() || hashes_[i + 1].first != hash) continue;
      seen.clear();
    }
    Entry& entry = entries_[place];
    if (!seen.insert({entry.route->number, entry.key.to_string(*entry.route->key)}).second) {
      entry.matters = false;
    }
  }
}

}  // namespace tensorwire::detail::message
