#include "interrupt.h"

#include <exception>
#include <new>

namespace tensorwire::python {
namespace {

// Each block is a Tensor's memory, and that Tensor lives just past the bytes that were asked for.
class MemoryUntilAbandoned final : public std::pmr::memory_resource {
  static std::size_t place_of_owner(std::size_t size) {
    return (size + alignof(Tensor) - 1) / alignof(Tensor) * alignof(Tensor);
  }

  void* do_allocate(std::size_t size, std::size_t /*alignment*/) override {
    if (size > SIZE_MAX / 4 || (worker_is_abandoned != nullptr && *worker_is_abandoned)) {
      throw std::bad_alloc();
    }
    auto owner = Tensor::allocate(DType::uint8, {place_of_owner(size) + sizeof(Tensor)});
    if (!owner) throw std::bad_alloc();
    std::byte* const block = owner->bytes().data();
    new (block + place_of_owner(size)) Tensor(std::move(*owner));
    return block;
  }

  void do_deallocate(void* block, std::size_t size, std::size_t /*alignment*/) override {
    auto* const owner = std::launder(
        reinterpret_cast<Tensor*>(static_cast<std::byte*>(block) + place_of_owner(size)));
    const Tensor last = std::move(*owner);
    owner->~Tensor();
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource* memory_until_abandoned() {
  // It is never destroyed, since arrays may be freed while the process exits.
  static auto* const memory = new MemoryUntilAbandoned;
  return memory;
}

void run_with_progress(nb::handle callback, const std::function<Result<void>(OnProgress)>& job) {
  using Clock = std::chrono::steady_clock;
  std::exception_ptr raised;
  std::atomic<Clock::time_point> next_look = Clock::now() + signal_interval;
  const auto on_progress = [&](std::size_t done, std::size_t total) -> Result<void> {
    if (callback.is_none() && Clock::now() < next_look.load()) return {};
    const PyGILState_STATE state = take_gil(PyGILState_Ensure);
    next_look = Clock::now() + signal_interval;
    try {
      raise_if_interrupted();
      if (!callback.is_none()) callback(done, total);
    } catch (const std::exception&) {
      raised = std::current_exception();
    }
    const bool goes_on = raised == nullptr;
    PyGILState_Release(state);
    return goes_on ? Result<void>() : Error{ErrorCode::io, 0, "interrupted"};
  };
  const Result<void> outcome = without_gil([&] { return job(on_progress); });
  if (raised) std::rethrow_exception(raised);
  outcome.value();
}

}  // namespace tensorwire::python
