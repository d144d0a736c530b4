#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <string_view>
#include <utility>
#include <vector>

#include "model/text_list.h"

namespace tensorwire::detail {

/// Finds the places of a text in a list that is kept elsewhere and never changes. It is a sorted
/// array of hashes, which allocates nothing for each text, and which no choice of texts makes slow
/// to build.
class NameIndex {
 public:
  NameIndex() = default;

  NameIndex(const TextList& texts, std::size_t count) {
    items_.reserve(count);
    for (std::size_t place = 0; place < count; ++place)
      items_.emplace_back(hash_of(texts[place]), place);
    std::ranges::sort(items_);
  }

  /// In order.
  std::vector<std::size_t> find(std::string_view text, const TextList& texts) const {
    std::vector<std::size_t> places;
    const std::size_t hash = hash_of(text);
    auto item = std::ranges::lower_bound(items_, Item(hash, 0));
    for (; item != items_.end() && item->first == hash; ++item) {
      if (texts[item->second] == text) places.push_back(item->second);
    }
    return places;
  }

 private:
  using Item = std::pair<std::size_t, std::size_t>;  // a hash and a place

  static std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }

  std::vector<Item> items_;
};

}  // namespace tensorwire::detail
