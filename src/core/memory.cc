#include "core/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "core/status.h"

namespace tensorwire::detail {
namespace {

constexpr std::size_t huge_page_size = std::size_t{2} << 20;

// From here on, the page faults of a fresh block cost more than filling it.
bool is_mapped(std::size_t capacity) { return capacity >= huge_page_size; }

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::size_t gap_to(std::size_t alignment, const void* pointer) {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  return round_up(address, alignment) - address;
}

// Only aligned ranges get huge pages, so map a little more than needed and trim both ends.
std::byte* map_aligned(std::size_t capacity) {
  const std::size_t reserved = saturating_add(capacity, huge_page_size);
  void* mapping =
      mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::size_t before = gap_to(huge_page_size, mapping);
  std::byte* start = static_cast<std::byte*>(mapping) + before;
  if (before != 0) munmap(mapping, before);
  munmap(start + capacity, huge_page_size - before);
  prefer_huge_pages(start, capacity);
  return start;
}

}  // namespace

void ReleaseMemory::operator()(std::byte* memory) const noexcept {
  if (is_mapped(capacity)) {
    munmap(memory, capacity);
  } else {
    std::free(memory);
  }
}

Result<Memory> allocate_memory(std::size_t size) {
  if (size == 0) return Memory();
  std::size_t capacity = round_up(size, Tensor::alignment);
  std::byte* memory = nullptr;
  if (is_mapped(capacity)) {
    capacity = round_up(capacity, page_size());
    memory = map_aligned(capacity);
  } else {
    memory = static_cast<std::byte*>(std::aligned_alloc(Tensor::alignment, capacity));
  }
  if (memory == nullptr) {
    return fail(ErrorCode::out_of_memory, 0, "the system refused ", size, " bytes of memory");
  }
  return Memory(memory, ReleaseMemory{capacity});
}

Result<Memory> allocate_zeros(std::size_t size) {
  auto memory = allocate_memory(size);
  if (memory && size != 0 && !is_mapped(capacity_of(*memory))) std::memset(memory->get(), 0, size);
  return memory;
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t size) {
#ifdef MADV_HUGEPAGE
  const std::size_t before = gap_to(huge_page_size, memory);
  if (size < before + huge_page_size) return;
  // A refusal only costs speed.
  madvise(static_cast<std::byte*>(memory) + before,
          (size - before) / huge_page_size * huge_page_size, MADV_HUGEPAGE);
#endif
}

}  // namespace tensorwire::detail
