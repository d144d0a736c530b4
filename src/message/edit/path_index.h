#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

namespace tensorwire::detail::message {

/// Finds the position of a path in a list that is kept elsewhere.
///
/// It is a sorted array of hashes, and a short unsorted tail. Unlike a hash table, it allocates
/// nothing for each path, and keys chosen to collide cannot make it slow to build.
class PathIndex {
 public:
  /// Call settle() before the next find().
  void add(std::string_view path, std::size_t position) {
    items_.push_back(item_of(path, position));
  }

  /// Follows a path that is known at one position to another.
  void move(std::string_view path, std::size_t from, std::size_t to) {
    const auto place = place_of(path, [from](std::size_t position) { return position == from; });
    items_[*place].second = static_cast<std::uint32_t>(to);
  }

  void reserve(std::size_t count) { items_.reserve(count); }
  std::size_t capacity() const { return items_.capacity(); }

  void settle() {
    const std::size_t tail = items_.size() - sorted_;
    if (tail * tail <= std::max<std::size_t>(sorted_, 256)) return;
    const auto middle = items_.begin() + sorted_end();
    std::sort(middle, items_.end());
    if (sorted_ != 0) {
      // Clang warns about libstdc++ 12's inplace_merge.
      std::vector<Item> merged(items_.size());
      std::ranges::merge(items_.begin(), middle, middle, items_.end(), merged.begin(), {},
                         &Item::first, &Item::first);
      std::ranges::copy(merged, items_.begin());
    }
    sorted_ = items_.size();
  }

  /// `path_at(position)` gives a path of the list.
  template <class PathAt>
  std::optional<std::size_t> find(std::string_view path, PathAt path_at) const {
    const auto place =
        place_of(path, [&](std::size_t position) { return path_at(position) == path; });
    return place ? std::optional<std::size_t>(items_[*place].second) : std::nullopt;
  }

  void clear() noexcept {
    items_.clear();
    sorted_ = 0;
  }

 private:
  using Item = std::pair<std::uint32_t, std::uint32_t>;  // a hash and a position

  static Item item_of(std::string_view path, std::size_t position) {
    return {static_cast<std::uint32_t>(std::hash<std::string_view>()(path)),
            static_cast<std::uint32_t>(position)};
  }

  // The item that has the path's hash, and a position that `matches`.
  template <class Matches>
  std::optional<std::size_t> place_of(std::string_view path, Matches matches) const {
    const Item wanted = item_of(path, 0);
    const auto first = std::lower_bound(items_.begin(), items_.begin() + sorted_end(), wanted);
    for (auto i = static_cast<std::size_t>(first - items_.begin());
         i < sorted_ && items_[i].first == wanted.first; ++i) {
      if (matches(items_[i].second)) return i;
    }
    for (std::size_t i = sorted_; i < items_.size(); ++i) {
      if (items_[i].first == wanted.first && matches(items_[i].second)) return i;
    }
    return std::nullopt;
  }

  std::ptrdiff_t sorted_end() const { return static_cast<std::ptrdiff_t>(sorted_); }

  std::vector<Item> items_;
  std::size_t sorted_ = 0;
};

}  // namespace tensorwire::detail::message
