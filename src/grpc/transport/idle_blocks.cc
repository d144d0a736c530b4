#include "grpc/transport/idle_blocks.h"

#include <algorithm>
#include <utility>

namespace tensorwire::detail::rpc {

Result<std::shared_ptr<Memory>> IdleBlocks::take(std::size_t size) {
  // malloc serves smaller blocks as quickly as we could.
  constexpr std::size_t smallest_kept_block = std::size_t{64} << 10;

  Memory memory = size >= smallest_kept_block ? take_idle(size) : Memory();
  if (!memory) {
    auto fresh = allocate_memory(std::max<std::size_t>(size, 1));
    TW_TRY(fresh);
    memory = std::move(*fresh);
  }
  if (size < smallest_kept_block) return std::make_shared<Memory>(std::move(memory));
  return std::shared_ptr<Memory>(new Memory(std::move(memory)),
                                 [home = weak_from_this()](Memory* done) {
                                   const std::unique_ptr<Memory> owned(done);
                                   if (const auto pool = home.lock()) pool->keep(std::move(*owned));
                                 });
}

void IdleBlocks::clear() {
  std::vector<Memory> freed;  // once the lock is
  const std::lock_guard lock(mutex_);
  freed.swap(idle_);
  idle_bytes_ = 0;
}

Memory IdleBlocks::take_idle(std::size_t size) {
  const std::lock_guard lock(mutex_);
  // A much larger block would take more than the call was charged for.
  const auto fit = std::find_if(idle_.rbegin(), idle_.rend(), [&](const Memory& idle) {
    return capacity_of(idle) >= size && capacity_of(idle) / 2 <= size;
  });
  if (fit == idle_.rend()) return {};
  idle_bytes_ -= capacity_of(*fit);
  Memory memory = std::move(*fit);
  idle_.erase(std::next(fit).base());
  return memory;
}

void IdleBlocks::keep(Memory block) try {
  if (capacity_of(block) > max_bytes_) return;
  std::vector<Memory> evicted;  // freed once the lock is
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(block));
  idle_bytes_ += capacity_of(idle_.back());
  while (idle_bytes_ > max_bytes_) {
    evicted.push_back(std::move(idle_.front()));
    idle_bytes_ -= capacity_of(evicted.back());
    idle_.erase(idle_.begin());
  }
} catch (const std::bad_alloc&) {  // The block is freed instead.
}

}  // namespace tensorwire::detail::rpc
