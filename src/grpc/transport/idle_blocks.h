#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "core/memory.h"
#include "core/status.h"

namespace tensorwire::detail::rpc {

/// Passes the input memory of finished calls to new ones. Its lock is its own and it runs nobody
/// else's code, because a block can come back from anywhere, even from inside CallMemory.
class IdleBlocks : public std::enable_shared_from_this<IdleBlocks> {
 public:
  explicit IdleBlocks(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Never empty. It comes back here when its last owner lets go.
  Result<std::shared_ptr<Memory>> take(std::size_t size);

  void clear();

 private:
  Memory take_idle(std::size_t size);
  void keep(Memory block);

  const std::size_t max_bytes_;
  std::mutex mutex_;
  std::vector<Memory> idle_;  // the oldest first
  std::size_t idle_bytes_ = 0;
};

}  // namespace tensorwire::detail::rpc
