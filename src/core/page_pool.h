#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <mutex>
#include <span>
#include <utility>

#include "core/memory.h"
#include "core/poison.h"

namespace tensorwire::detail::core {

inline constexpr std::size_t huge_page_size = std::size_t{2} << 20;

inline std::size_t gap_to_huge_page(const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  return round_up(address, huge_page_size) - address;
}

/// Where large blocks come from. Page faults cost more than filling a block does, so it avoids them
/// in two ways:
///
///  - Blocks that live together lie end to end, and the huge page that ends one starts the next.
///  - Once a program asks again for memory that it has just released, some is kept for next time.
///
/// A block that is kept is called a spare. It is the only memory that the library keeps for itself.
class PagePool {
 public:
  using Pages = std::span<std::byte>;

  struct Taken {
    std::byte* start;  // null if the system refused
    bool is_zero;
  };

  /// `size` is a multiple of the page size.
  Taken take(std::size_t size) {
    const std::scoped_lock lock(mutex);
    Taken taken{take_spare(size), false};
    if (taken.start == nullptr) taken = {take_untouched(size), true};
    if (taken.start == nullptr) return taken;
    in_use_ += size;
    unpoison(taken.start, size);
    return taken;
  }

  void release(Pages block) {
    {
      const std::scoped_lock lock(mutex);
      assert(block.size() <= in_use_);
      if ((in_use_ -= block.size()) == 0) unmap(std::exchange(untouched_, {}));
      // Releasing this much in a row is the end of a job, not a step of a loop.
      released_in_a_row_ += block.size();
      if (released_in_a_row_ > 2 * most_kept) earned_ = 0;
      if (block.size() <= room()) {
        keep(std::exchange(block, {}));
      } else if (block.size() <= most_kept) {
        has_given_back_ = true;
      }
      while (spare_size_ > room() || spare_count_ == spares_.size()) {
        unmap(remove_spare(0));
        has_given_back_ = true;
      }
    }
    unmap(block);
  }

  /// Changes what may be kept beyond what a loop has earned.
  void grant(std::size_t more, std::size_t less) {
    const std::scoped_lock lock(mutex);
    granted_ += more - less;
  }

  void release_all() {
    const std::scoped_lock lock(mutex);
    while (spare_count_ != 0) unmap(remove_spare(0));
    unmap(std::exchange(untouched_, {}));
    earned_ = 0;
    has_given_back_ = false;
  }

  /// It must be held across a fork, or the child could inherit it locked.
  std::mutex mutex;

 private:
  /// glibc's malloc reuses blocks of up to this size too.
  static constexpr std::size_t most_kept = std::size_t{32} << 20;
  static constexpr std::size_t most_reserved = std::size_t{256} << 20;

  std::size_t room() const { return earned_ + granted_; }

  static void unmap(Pages pages) {
    if (pages.empty()) return;
    unpoison(pages.data(), pages.size());  // or the next mapping there would inherit the poison
    munmap(pages.data(), pages.size());
  }

  // Only aligned ranges get huge pages, so map a little more than needed and trim both ends.
  static Pages map(std::size_t size) {
    const std::size_t reserved = saturating_add(size, huge_page_size);
    void* mapping =
        mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return {};
    const Pages all(static_cast<std::byte*>(mapping), reserved);
    const std::size_t before = gap_to_huge_page(mapping);
    unmap(all.first(before));
    unmap(all.subspan(before + size));
    prefer_huge_pages(&all[before], size);
    return all.subspan(before, size);
  }

  std::byte* take_spare(std::size_t size) {
    released_in_a_row_ = 0;
    Pages* best = nullptr;
    for (Pages& spare : std::span(spares_).first(spare_count_)) {
      if (spare.size() >= size && (best == nullptr || spare.size() < best->size())) best = &spare;
    }
    if (best == nullptr) {
      if (has_given_back_ && size <= most_kept) earned_ = std::min(earned_ + size, most_kept);
      return nullptr;
    }
    has_given_back_ = false;
    std::byte* const start = std::exchange(*best, best->subspan(size)).data();
    spare_size_ -= size;
    if (best->empty()) remove_spare(static_cast<std::size_t>(best - spares_.data()));
    return start;
  }

  // Reserves addresses for as much again as is in use, so a lone block gets just its own size.
  std::byte* take_untouched(std::size_t size) {
    if (size > untouched_.size()) {
      unmap(untouched_);
      const std::size_t blocks = std::min(in_use_, most_reserved) / size;
      untouched_ = blocks > 1 ? map(blocks * size) : Pages();
      if (untouched_.empty()) return map(size).data();
      poison(untouched_.data(), untouched_.size());
    }
    return std::exchange(untouched_, untouched_.subspan(size)).data();
  }

  void keep(Pages block) {
    poison(block.data(), block.size());
    for (std::size_t i = spare_count_; i-- != 0;) {
      const Pages spare = spares_[i];
      const bool follows = spare.data() + spare.size() == block.data();
      if (!follows && block.data() + block.size() != spare.data()) continue;
      block = Pages(follows ? spare.data() : block.data(), block.size() + remove_spare(i).size());
    }
    spares_[spare_count_++] = block;
    spare_size_ += block.size();
  }

  Pages remove_spare(std::size_t index) {
    const Pages removed = spares_[index];
    for (--spare_count_; index < spare_count_; ++index) spares_[index] = spares_[index + 1];
    spare_size_ -= removed.size();
    return removed;
  }

  std::size_t in_use_ = 0;
  Pages untouched_;
  std::array<Pages, 49> spares_{};  // oldest first; the last place is free between calls
  std::size_t spare_count_ = 0;
  std::size_t spare_size_ = 0;
  std::size_t earned_ = 0;  // by asking again for what was given back
  std::size_t granted_ = 0;
  std::size_t released_in_a_row_ = 0;
  bool has_given_back_ = false;
};

}  // namespace tensorwire::detail::core
