#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "model/text_list.h"

namespace tensorwire::detail::model {

/// Finds the places of a text in a list, which must not change after the first search. Threads may
/// share one. Its buckets are sorted runs of one array, so it allocates nothing for each text, and
/// stays quick however many texts share a bucket.
class NameIndex {
 public:
  explicit NameIndex(const TextList& texts) : texts_(texts) {}

  /// Calls `found(place)` for each, in order.
  template <class Found>
  void find(std::string_view text, Found found) const {
    std::call_once(built_, [this] { build(); });
    const std::uint64_t hash = hash_of(text);
    const std::size_t bucket = bucket_of(hash);
    const std::span run(items_.data() + starts_[bucket], items_.data() + starts_[bucket + 1]);
    for (const Item item : std::ranges::equal_range(run, tag_of(hash), {}, tag_of)) {
      if (texts_.equals(item & place_mask, text)) found(item & place_mask);
    }
  }

 private:
  // The top of a hash, and then a place. A search waits for the cache, so small items pay.
  using Item = std::uint64_t;
  static constexpr Item place_mask = (Item{1} << 40) - 1;

  static std::uint64_t hash_of(std::string_view text) {
    return std::hash<std::string_view>()(text);
  }
  static std::uint64_t tag_of(std::uint64_t hash) { return hash & ~place_mask; }
  std::size_t bucket_of(std::uint64_t hash) const { return hash & (starts_.size() - 2); }

  void build() const {
    const std::size_t count = texts_.size();
    items_.resize(count);
    starts_.assign(std::bit_ceil(count / 8 + 1) + 1, 0);
    std::vector<std::uint64_t> hashes(count);
    for (std::size_t place = 0; place < count; ++place) {
      hashes[place] = hash_of(texts_[place]);
      ++starts_[bucket_of(hashes[place])];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t place = count; place-- != 0;) {
      items_[--starts_[bucket_of(hashes[place])]] = tag_of(hashes[place]) | place;
    }
    for (std::size_t bucket = 0; bucket + 1 < starts_.size(); ++bucket) {
      std::sort(items_.data() + starts_[bucket], items_.data() + starts_[bucket + 1]);
    }
  }

  const TextList& texts_;
  mutable std::once_flag built_;
  mutable std::vector<Item> items_;
  mutable std::vector<std::size_t> starts_;  // of a power of two of buckets, and their end
};

}  // namespace tensorwire::detail::model
