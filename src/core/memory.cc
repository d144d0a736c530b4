#include "core/memory.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/page_pool.h"
#include "core/status.h"
#include "tensorwire/tensor.h"

namespace tensorwire::detail::core {
namespace {

// It needs no destructor, so a tensor may be freed while the process exits.
constinit PagePool page_pool;

[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { page_pool.mutex.lock(); }, [] { page_pool.mutex.unlock(); },
                   [] { page_pool.mutex.unlock(); });

// From here on, the page faults of a fresh block cost more than filling it.
bool is_mapped(std::size_t capacity) { return capacity >= huge_page_size; }

#ifdef MADV_POPULATE_WRITE
bool system_gives_huge_pages() {
  std::array<char, 64> setting{};
  const int file = open("/sys/kernel/mm/transparent_hugepage/enabled", O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool was_read = read(file, setting.data(), setting.size() - 1) > 0;
  close(file);
  return was_read && std::strstr(setting.data(), "[never]") == nullptr;
}
#endif

// Small pages cost a third less when they are asked for together.
void fault_in_small_pages([[maybe_unused]] std::byte* memory, [[maybe_unused]] std::size_t size) {
#ifdef MADV_POPULATE_WRITE
  static const bool has_huge_pages = system_gives_huge_pages();
  if (!has_huge_pages || prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 1)
    madvise(memory, size, MADV_POPULATE_WRITE);
#endif
}

// aligned_alloc asks for more than a freed block of the same size has left, so in a loop it can
// take fresh pages every time. The byte before this block says how far into malloc's it starts.
std::byte* allocate_on_heap(std::size_t size) {
  auto* const whole = static_cast<std::byte*>(std::malloc(size + Tensor::alignment));
  if (whole == nullptr) return nullptr;
  const std::size_t gap =
      Tensor::alignment - reinterpret_cast<std::uintptr_t>(whole) % Tensor::alignment;
  whole[gap - 1] = static_cast<std::byte>(gap);
  return whole + gap;
}

Result<Memory> allocate_block(std::size_t size, bool zeroed) {
  if (size == 0) return Memory();
  std::size_t capacity = round_up(size, Tensor::alignment);
  PagePool::Taken taken{nullptr, false};
  if (is_mapped(capacity)) {
    capacity = round_up(capacity, static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
    taken = page_pool.take(capacity);
    if (taken.start != nullptr && taken.is_zero && !zeroed)
      fault_in_small_pages(taken.start, capacity);
  } else {
    taken.start = allocate_on_heap(capacity);
  }
  if (taken.start == nullptr) {
    return fail(ErrorCode::out_of_memory, 0, "the system refused ", size, " bytes of memory");
  }
  if (zeroed && !taken.is_zero) std::memset(taken.start, 0, size);
  return Memory(taken.start, ReleaseMemory{capacity});
}

}  // namespace

Result<Memory> allocate_memory(std::size_t size) { return allocate_block(size, false); }

Result<Memory> allocate_zeros(std::size_t size) { return allocate_block(size, true); }

// No grant is so large that the sum of all of them could overflow.
KeepMore::KeepMore(std::size_t size) : size_(std::min(size, SIZE_MAX >> 16)) {
  page_pool.grant(size_, 0);
}

KeepMore::~KeepMore() { page_pool.grant(0, size_); }

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  const std::size_t before = gap_to_huge_page(memory);
  if (size < before + huge_page_size) return;
  // A refusal only costs speed.
  madvise(static_cast<std::byte*>(memory) + before,
          (size - before) / huge_page_size * huge_page_size, MADV_HUGEPAGE);
#endif
}

}  // namespace tensorwire::detail::core

void tensorwire::release_memory() noexcept { detail::core::page_pool.release_all(); }

void tensorwire::detail::ReleaseMemory::operator()(std::byte* memory) const noexcept {
  using namespace core;
  if (is_mapped(capacity)) {
    page_pool.release({memory, capacity});
  } else {
    std::free(memory - static_cast<std::size_t>(memory[-1]));
  }
}
