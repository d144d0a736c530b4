#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "model/text_list.h"

namespace tensorwire::detail {

/// Finds the places of a text in a list that is kept elsewhere and never changes. Its buckets are
/// sorted runs of one array, so it allocates nothing for each text, and stays quick however many
/// texts share a bucket.
class NameIndex {
 public:
  NameIndex() = default;

  NameIndex(const TextList& texts, std::size_t count)
      : items_(count), starts_(std::bit_ceil(count / 4 + 1) + 1) {
    std::vector<std::size_t> hashes(count);
    for (std::size_t place = 0; place < count; ++place) {
      hashes[place] = hash_of(texts[place]);
      ++starts_[bucket_of(hashes[place])];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t place = count; place-- != 0;) {
      items_[--starts_[bucket_of(hashes[place])]] = {hashes[place], place};
    }
    for (std::size_t bucket = 0; bucket + 1 < starts_.size(); ++bucket) {
      std::sort(items_.data() + starts_[bucket], items_.data() + starts_[bucket + 1]);
    }
  }

  /// In order.
  std::vector<std::size_t> find(std::string_view text, const TextList& texts) const {
    const std::size_t hash = hash_of(text);
    const std::size_t bucket = bucket_of(hash);
    const std::span run(items_.data() + starts_[bucket], items_.data() + starts_[bucket + 1]);
    std::vector<std::size_t> places;
    for (const auto& [same, place] : std::ranges::equal_range(run, hash, {}, &Item::first)) {
      if (texts[place] == text) places.push_back(place);
    }
    return places;
  }

 private:
  using Item = std::pair<std::size_t, std::size_t>;  // a hash and a place

  static std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>()(text); }
  std::size_t bucket_of(std::size_t hash) const { return hash & (starts_.size() - 2); }

  std::vector<Item> items_;
  std::vector<std::size_t> starts_{0, 0};  // of a power of two of buckets, and their end
};

}  // namespace tensorwire::detail
