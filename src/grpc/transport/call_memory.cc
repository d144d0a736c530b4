#include "grpc/transport/call_memory.h"

#include <algorithm>
#include <cassert>
#include <system_error>
#include <utility>

#include "grpc/transport/slices.h"
#include "tensorwire/tensor.h"

namespace tensorwire::detail::rpc {
namespace {

constexpr std::size_t default_bytes_in_flight = std::size_t{1} << 30;

// Memory is released after a second of calm, if that follows a peak of this much.
constexpr std::size_t peak_worth_releasing = CallMemory::large_message;
constexpr std::chrono::seconds calm_period(1);

// Searching every heap stalls other threads' malloc, so it takes more to be worth that.
constexpr std::size_t peak_worth_a_search = std::size_t{16} << 20;

// A few small calls show that traffic has fallen. After a burst they need no wait, though they
// release only once in a period.
constexpr std::size_t peak_of_a_burst = std::size_t{96} << 20;
constexpr int refunds_that_show_calm = 8;

// Short of a burst, silence may be only the pause between two large calls.
constexpr std::chrono::seconds longest_pause(10);

}  // namespace

CallMemory::~CallMemory() {
  if (!watcher_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  watcher_.join();
  if (keep_more_) release_memory();
}

void CallMemory::keep_pages_of(std::span<const grpc::Slice> request) {
  const std::lock_guard lock(mutex_);
  anchors_.add(request);
}

Status CallMemory::charge(std::size_t size, std::size_t held) {
  const std::lock_guard lock(mutex_);
  const std::size_t bound = bounds_.max_bytes_in_flight.value_or(default_bytes_in_flight);
  const std::size_t total = saturating_add(in_flight_, size);
  const bool is_exempt = !bounds_.max_bytes_in_flight && in_flight_ == held && total != SIZE_MAX;
  if (total > bound && !is_exempt) {
    const std::size_t own = saturating_add(held, size);
    return of_request(fail(ErrorCode::out_of_memory, 0, "this call needs ", own, " bytes",
                           own > bound ? "" : " beside the others in flight",
                           ", but the server's max_bytes_in_flight is ", bound,
                           own > bound ? "" : "; try again later"));
  }
  in_flight_ = total;
  const bool was_watched = peak_ >= peak_worth_releasing;
  peak_ = std::max(peak_, total);
  if (total >= peak_worth_releasing && !keep_more_) keep_more_.emplace(bounds_.max_bytes_kept);
  if (was_watched || peak_ < peak_worth_releasing) return {};

  last_busy_ = Clock::now();
  wake_.notify_one();
  try {
    if (!watcher_.joinable()) watcher_ = std::thread([this] { watch_for_silence(); });
  } catch (const std::system_error&) {  // With no thread to be had, only small calls release.
  }
  return {};
}

bool CallMemory::is_busy() const { return in_flight_ > peak_ / 8; }

void CallMemory::refund(std::size_t size) {
  std::unique_lock lock(mutex_);
  const bool was_busy = is_busy();
  assert(size <= in_flight_);
  in_flight_ -= size;
  if (peak_ < peak_worth_releasing) return;
  if (was_busy || size >= peak_worth_releasing) {
    calm_refunds_ = 0;
    last_busy_ = Clock::now();
  } else if (calm_refunds_ < refunds_that_show_calm && ++calm_refunds_ == refunds_that_show_calm &&
             peak_ >= peak_of_a_burst && Clock::now() - last_release_ >= calm_period) {
    release_idle_memory(lock);
  }
}

void CallMemory::watch_for_silence() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    const bool may_be_a_pause = peak_ < peak_of_a_burst && calm_refunds_ < refunds_that_show_calm;
    if (peak_ < peak_worth_releasing) {
      wake_.wait(lock);
    } else if (is_busy() || (may_be_a_pause && Clock::now() < last_busy_ + longest_pause)) {
      wake_.wait_for(lock, calm_period);
    } else if (const auto due = last_busy_ + calm_period; Clock::now() < due) {
      wake_.wait_until(lock, due);
    } else {
      release_idle_memory(lock);
    }
  }
}

void CallMemory::release_idle_memory(std::unique_lock<std::mutex>& lock) {
  HeapAnchors anchors = std::exchange(anchors_, {});
  const bool searches = peak_ >= peak_worth_a_search;
  // gRPC may not yet have freed all of a burst, so the watcher looks once more.
  peak_ = std::max(in_flight_, peak_ >= peak_of_a_burst ? peak_worth_a_search : 0);
  calm_refunds_ = refunds_that_show_calm;
  last_busy_ = last_release_ = Clock::now();
  keep_more_.reset();
  lock.unlock();
  release_memory();
  if (searches) release_heap();  // while the anchors keep free pages away from the heaps' ends
  anchors = {};
  lock.lock();
}

}  // namespace tensorwire::detail::rpc
