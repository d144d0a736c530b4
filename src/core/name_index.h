#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "core/layers.h"

namespace tensorwire::detail::core {

/// Finds the places of a name in a list that is kept elsewhere. A name may have several places.
///
/// It holds hashes in one sorted array, and the newest few in an unsorted tail. Unlike a hash
/// table, it allocates nothing for each name, and names chosen to collide cannot make it slow to
/// build.
class NameIndex {
 public:
  /// Call settle() before the next find().
  void add(std::string_view name, std::size_t place) { items_.push_back(hash_of(name) | place); }

  void reserve(std::size_t count) { items_.reserve(count); }

  void clear() noexcept {
    items_.clear();
    starts_.clear();
    sorted_ = 0;
  }

  /// Sorts the tail into the array, once the tail is long enough to slow a search.
  void settle() {
    const std::size_t tail = items_.size() - sorted_;
    if (tail * tail <= std::max<std::size_t>(sorted_, 256)) return;
    const int bucket_bits = static_cast<int>(std::bit_width(items_.size() / 8 + 1));
    shift_ = 64 - bucket_bits;
    starts_.assign((std::size_t{1} << bucket_bits) + 1, 0);
    for (const Item item : items_) ++starts_[item >> shift_];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::vector<Item> sorted(items_.size());
    for (std::size_t i = items_.size(); i-- != 0;)
      sorted[--starts_[items_[i] >> shift_]] = items_[i];
    for (std::size_t bucket = 0; bucket + 1 < starts_.size(); ++bucket) {
      std::sort(sorted.data() + starts_[bucket], sorted.data() + starts_[bucket + 1]);
    }
    items_ = std::move(sorted);
    sorted_ = items_.size();
  }

  /// Calls `visit(place)` for each place whose name has the hash of this one, until it returns
  /// true. The caller must compare the names. Places that were added in order come in order.
  template <class Visit>
  void find(std::string_view name, Visit visit) const {
    const Item hash = hash_of(name);
    const auto hash_in = [](Item item) { return item & ~place_mask; };
    if (sorted_ != 0) {
      const std::size_t bucket = hash >> shift_;
      const std::span run(items_.data() + starts_[bucket], items_.data() + starts_[bucket + 1]);
      for (const Item item : std::ranges::equal_range(run, hash, {}, hash_in)) {
        if (visit(static_cast<std::size_t>(item & place_mask))) return;
      }
    }
    for (const Item item : std::span(items_).subspan(sorted_)) {
      if (hash_in(item) == hash && visit(static_cast<std::size_t>(item & place_mask))) return;
    }
  }

 private:
  // The top half is a hash, and the bottom half a place.
  using Item = std::uint64_t;
  static constexpr Item place_mask = UINT32_MAX;

  static Item hash_of(std::string_view name) {
    return std::hash<std::string_view>()(name) & ~place_mask;
  }

  std::vector<Item> items_;
  std::size_t sorted_ = 0;
  // A bucket is the sorted items whose hashes start with the same bits.
  std::vector<std::uint32_t> starts_;
  int shift_ = 0;
};

}  // namespace tensorwire::detail::core
