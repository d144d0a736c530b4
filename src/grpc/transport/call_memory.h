#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "core/memory.h"
#include "core/status.h"
#include "grpc/transport/heap.h"
#include "tensorwire/grpc/server_call.h"

namespace tensorwire::detail::rpc {

/// The memory of one service's calls. It bounds what they take, has the library keep the blocks of
/// finished calls for new ones, and gives all that is idle back to the system when traffic falls.
class CallMemory {
 public:
  /// The pages of smaller messages may stay with the process for good.
  static constexpr std::size_t large_message = std::size_t{2} << 20;

  explicit CallMemory(const ServiceMemory& bounds) : bounds_(bounds) {}
  CallMemory(const CallMemory&) = delete;
  CallMemory& operator=(const CallMemory&) = delete;
  ~CallMemory();

  /// Keeps the heap's pages for the next request, until traffic falls. This one must be large, and
  /// have been charged.
  void keep_pages_of(std::span<const grpc::Slice> request);

 private:
  friend class Reservation;
  using Clock = std::chrono::steady_clock;

  /// `held` is what the same call has been charged already.
  Status charge(std::size_t size, std::size_t held);
  void refund(std::size_t size);
  bool is_busy() const;
  void release_idle_memory(std::unique_lock<std::mutex>& lock);
  void watch_for_silence();

  const ServiceMemory bounds_;
  std::mutex mutex_;
  std::optional<KeepMore> keep_more_;  // while there are large calls
  HeapAnchors anchors_;
  std::size_t in_flight_ = 0;
  std::size_t peak_ = 0;  // of in_flight_, since memory was last released
  int calm_refunds_ = 0;  // in a row
  Clock::time_point last_busy_{};
  Clock::time_point last_release_{};

  std::condition_variable wake_;
  bool stopping_ = false;
  std::thread watcher_;  // started by the first large call
};

/// Bytes that count as in flight for as long as this lives.
class Reservation {
 public:
  /// `also_held` is what another reservation of the same call has.
  explicit Reservation(std::shared_ptr<CallMemory> memory, std::size_t also_held = 0)
      : memory_(std::move(memory)), also_held_(also_held) {}
  Reservation(Reservation&& other) noexcept
      : memory_(std::move(other.memory_)),
        also_held_(other.also_held_),
        size_(std::exchange(other.size_, 0)) {}
  Reservation& operator=(Reservation&&) = delete;
  ~Reservation() { release(); }

  /// Past the bound, an `out_of_memory` that names it.
  Status grow(std::size_t size) {
    TW_TRY(memory_->charge(size, also_held_ + size_));
    size_ += size;
    return {};
  }

  void release() {
    if (size_ != 0) memory_->refund(std::exchange(size_, 0));
  }

  std::size_t size() const { return size_; }

 private:
  std::shared_ptr<CallMemory> memory_;
  std::size_t also_held_;
  std::size_t size_ = 0;
};

}  // namespace tensorwire::detail::rpc
