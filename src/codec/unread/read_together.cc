#include "codec/unread/read_together.h"

#include <algorithm>
#include <cassert>
#include <mutex>
#include <vector>

#include "core/poison.h"
#include "core/threads.h"

namespace tensorwire::detail::codec {
namespace {

// A tensor's share of the block, which keeps the next one aligned.
std::size_t share_of_block(std::size_t size, const Together& how) {
  // Memory from the user's allocator is not ours to poison.
  const std::size_t gap = how.allocator == nullptr && size != 0 ? poisoned_gap : 0;
  return size >= how.apart_from ? 0 : round_up(saturating_add(size, gap), Tensor::alignment);
}

// For a tensor that has been charged.
std::size_t memory_size_of(const TensorList::Item& item) {
  const Shape& shape = item.tensor.shape();
  if (item.dtype != DType::string) return decoded_size(item.dtype, shape.element_count());
  return memory_size(shape, item.dtype, *item.tensor.cost(item.dtype));
}

bool is_unshared(const std::shared_ptr<Memory>& block) {
  // use_count orders nothing. Changing the count does, so other threads' last reads are then over.
  return block.use_count() == 1 && std::shared_ptr<Memory>(block) != nullptr;
}

// Counts varints' fill at its upper bound if not `exact`.
Result<std::size_t> charge_each(const TensorList& list, Allowance& allowance, const Together& how,
                                bool exact) {
  std::size_t block_size = 0;
  for (std::size_t i = 0; i < list.size(); ++i) {
    const auto [tensor, dtype] = list.item(i);
    auto cost = tensor.cost(dtype);
    if (!cost) return list.about(i, std::move(cost).error());
    if (exact) cost->fill = tensor.exact_fill(*cost, dtype);
    if (Status charged = charge(tensor, dtype, *cost, allowance); !charged) {
      return list.about(i, std::move(charged).error());
    }
    const std::size_t size = memory_size(tensor.shape(), dtype, *cost);
    block_size = saturating_add(block_size, share_of_block(size, how));
  }
  return block_size;
}

class BlockReader {
 public:
  BlockReader(TensorList& list, const std::shared_ptr<Memory>& block, const Together& how)
      : list_(list), block_(block), how_(how) {}

  Status read_in_order() const {
    std::size_t offset = 0;
    for (std::size_t i = 0; i < list_.size(); ++i) TW_TRY(read(i, offset, 1));
    return {};
  }

  // Each thread takes a run of neighbours, so that a file is read in long stretches. A tensor that
  // would keep the other threads waiting is cut into parts instead.
  Status read_on_threads() const {
    constexpr std::size_t run_size = std::size_t{8} << 20;
    struct Run {
      std::size_t first, end, offset, size;
    };
    std::vector<Run> runs;
    std::size_t offset = 0;
    std::size_t total = 0;
    for (std::size_t i = 0; i < list_.size(); ++i) {
      const std::size_t size = memory_size_of(list_.item(i));
      if (runs.empty() || saturating_add(runs.back().size, size) > run_size) {
        runs.push_back({i, i, offset, 0});
      }
      ++runs.back().end;
      runs.back().size += size;
      total = saturating_add(total, size);
      offset += share_of_block(size, how_);
    }

    const auto read_run = [&](Run run, unsigned threads) -> Status {
      for (std::size_t i = run.first; i < run.end; ++i) TW_TRY(read(i, run.offset, threads));
      return {};
    };
    const std::size_t largest_whole = std::max(total / how_.threads / 8, 2 * run_size);
    std::vector<Run> whole;
    for (const Run& run : runs) {
      if (run.size > largest_whole || runs.size() == 1) {
        TW_TRY(read_run(run, how_.threads));
      } else {
        whole.push_back(run);
      }
    }
    // Threads that take turns in one part of a file spoil the system's read-ahead. So a task is one
    // thread's share of the runs that are left, and only the last tasks are short.
    std::vector<std::span<const Run>> tasks;
    for (std::span<const Run> left = whole; !left.empty();
         left = left.subspan(tasks.back().size())) {
      tasks.push_back(left.first(std::max<std::size_t>(left.size() / how_.threads, 1)));
    }
    return run_tasks(tasks.size(), how_.threads, [&](std::size_t task) -> Status {
      const OwnDescriptor own;
      for (const Run& run : tasks[task]) TW_TRY(read_run(run, 1));
      return {};
    });
  }

 private:
  // Moves `offset` past the tensor's share of the block.
  Status read(std::size_t i, std::size_t& offset, unsigned threads) const {
    const TensorList::Item item = list_.item(i);
    const std::size_t size = memory_size_of(item);
    std::shared_ptr<const void> owner = block_;
    std::byte* out = block_->get() + offset;
    if (size >= how_.apart_from) {
      auto own = allocate_apart(size);
      if (!own) return list_.about(i, std::move(own).error());
      out = own->get();
      owner = std::make_shared<Memory>(std::move(*own));
    } else {
      offset += share_of_block(size, how_);
      assert(offset <= capacity_of(*block_));
      unpoison(out, size);
    }

    Filled filled{Bytes(out, size)};
    const Reading reading{item.dtype, how_.out_of_range, threads};
    if (Status done = item.tensor.fill(reading, out, filled); !done) {
      return list_.about(i, std::move(done).error());
    }
    TensorView view;
    TensorAccess::point(view, item.dtype, item.tensor.shape(), filled.bytes, filled.offsets);
    list_.take(i, SharedTensor(std::move(view), std::move(owner)), filled);
    return {};
  }

  // The user's allocator need not be safe for threads.
  Result<Memory> allocate_apart(std::size_t size) const {
    if (how_.allocator == nullptr) return allocate_memory(size);
    const std::scoped_lock lock(allocating_);
    return allocate_from(how_.allocator, size);
  }

  TensorList& list_;
  const std::shared_ptr<Memory>& block_;
  const Together& how_;
  mutable std::mutex allocating_;
};

}  // namespace

Result<std::size_t> charge_together(const TensorList& list, Allowance& allowance,
                                    const Together& how) {
  // The exact figures take a pass over the values, so they are found only if the bounds fail.
  Allowance before = allowance;
  auto size = charge_each(list, allowance, how, false);
  if (size || size.error().option != Option::max_fill_bytes) return size;
  return charge_each(list, before, how, true);
}

Status read_together(TensorList& list, std::size_t block_size, std::shared_ptr<Memory>& block,
                     const Together& how) {
  if (!is_unshared(block) || capacity_of(*block) < block_size) {
    block.reset();
    auto memory = allocate_from(how.allocator, block_size);
    TW_TRY(memory);
    block = std::make_shared<Memory>(std::move(*memory));
  }
  if (how.allocator == nullptr) poison(block->get(), capacity_of(*block));
  const BlockReader reader(list, block, how);
  return how.threads > 1 ? reader.read_on_threads() : reader.read_in_order();
}

}  // namespace tensorwire::detail::codec
