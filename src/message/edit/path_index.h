#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace tensorwire::detail {

/// Finds the position of a path in a list that is kept elsewhere.
///
/// It is a sorted array of hashes, and a short unsorted tail. Unlike a hash table, it allocates
/// nothing for each path, and keys chosen to collide cannot make it slow to build.
class PathIndex {
 public:
  /// Notes the path of the list's next item. Call settle() before the next find().
  void add(std::string_view path) { items_.emplace_back(hash_of(path), items_.size()); }

  void settle() {
    const std::size_t tail = items_.size() - sorted_;
    if (tail * tail <= std::max<std::size_t>(sorted_, 256)) return;
    const auto middle = items_.begin() + sorted_end();
    std::sort(middle, items_.end());
    // Clang warns about libstdc++ 12's inplace_merge.
    std::vector<Item> merged(items_.size());
    std::merge(items_.begin(), middle, middle, items_.end(), merged.begin());
    items_ = std::move(merged);
    sorted_ = items_.size();
  }

  /// `path_at(position)` gives a path of the list.
  template <class PathAt>
  std::optional<std::size_t> find(std::string_view path, PathAt path_at) const {
    const std::size_t hash = hash_of(path);
    const auto tail = items_.begin() + sorted_end();
    auto item = std::lower_bound(items_.begin(), tail, Item(hash, 0));
    for (; item != tail && item->first == hash; ++item) {
      if (path_at(item->second) == path) return item->second;
    }
    for (item = tail; item != items_.end(); ++item) {
      if (item->first == hash && path_at(item->second) == path) return item->second;
    }
    return std::nullopt;
  }

  /// Follows the removal of one item from the list.
  void erase(std::size_t position) {
    const auto item = std::ranges::find(items_, position, &Item::second);
    if (item < items_.begin() + sorted_end()) --sorted_;
    items_.erase(item);
    for (Item& other : items_) other.second -= other.second > position ? 1U : 0U;
  }

  void clear() noexcept {
    items_.clear();
    sorted_ = 0;
  }

 private:
  using Item = std::pair<std::size_t, std::size_t>;  // a hash and a position

  static std::size_t hash_of(std::string_view path) { return std::hash<std::string_view>()(path); }
  std::ptrdiff_t sorted_end() const { return static_cast<std::ptrdiff_t>(sorted_); }

  std::vector<Item> items_;
  std::size_t sorted_ = 0;
};

}  // namespace tensorwire::detail
