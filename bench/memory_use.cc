#include "memory_use.h"

#include <cstdlib>
#include <fstream>
#include <new>
#include <stdexcept>
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace tensorwire::bench {
namespace {

thread_local std::size_t allocations_so_far = 0;

std::size_t status_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::stoull(line.substr(key.size())) * 1024;
  }
  throw std::runtime_error("/proc/self/status has no " + key);
}

}  // namespace

std::size_t count_allocations(const std::function<void()>& work) {
  const std::size_t before = allocations_so_far;
  work();
  return allocations_so_far - before;
}

void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

std::size_t peak_memory(const std::function<void()>& work) {
  release_free_memory();  // It could otherwise be reused unseen.
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) {
    throw std::runtime_error("cannot reset the peak in /proc/self/clear_refs");
  }
  const std::size_t before = status_bytes("VmRSS:");
  work();
  return status_bytes("VmHWM:") - before;
}

}  // namespace tensorwire::bench

// Not inlined, so that callers pay what the standard library's own would cost them.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++tensorwire::bench::allocations_so_far;
  if (void* memory = std::malloc(size == 0 ? 1 : size)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }

[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
