#include <sanitizer/allocator_interface.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "fuzz/targets.h"

// One program serves every target: `fuzzer --target=NAME [libFuzzer's flags] [corpus folders]`.
namespace {

const tensorwire::test::FuzzTarget* chosen = nullptr;

// An input that is no crash may still cost far more than its size. These bounds leave room for the
// sanitizers, for the targets' own copies, and for what the targets' limits allow.
constexpr double most_seconds = 10;
constexpr std::ptrdiff_t most_heap_bytes = 128 << 20;

std::atomic<std::ptrdiff_t> heap_growth, peak_growth;

void on_allocate(const volatile void* /*memory*/, std::size_t size) {
  const std::ptrdiff_t now = heap_growth += static_cast<std::ptrdiff_t>(size);
  if (now > peak_growth) peak_growth = now;
}

void on_free(const volatile void* memory) {
  if (__sanitizer_get_ownership(memory) == 0) return;
  heap_growth -= static_cast<std::ptrdiff_t>(__sanitizer_get_allocated_size(memory));
}

// The target's fault, or else what the input cost beyond the bounds.
std::string check_within_bounds(const std::string& input) {
  heap_growth = 0;
  peak_growth = 0;
  const std::clock_t start = std::clock();
  std::string fault = chosen->check(input);
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  if (!fault.empty()) return fault;
  if (seconds > most_seconds) return "it took " + std::to_string(seconds) + " s of CPU time";
  if (peak_growth > most_heap_bytes) return "it took " + std::to_string(peak_growth) + " bytes";
  return "";
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  __sanitizer_install_malloc_and_free_hooks(on_allocate, on_free);
  std::string names;
  for (const auto& target : tensorwire::test::fuzz_targets()) {
    const std::string flag = "--target=" + std::string(target.name);
    if (std::find(*argv, *argv + *argc, flag) != *argv + *argc) chosen = &target;
    names += ' ' + flag;
  }
  if (chosen != nullptr) return 0;
  std::fprintf(stderr, "Give one of%s\n", names.c_str());
  std::exit(2);
}

// Byte mutations seldom build nested lengths that agree, so now and then start afresh.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                    unsigned seed) {
  if (seed % 29 != 0) return LLVMFuzzerMutate(data, size, capacity);
  const std::string fresh = chosen->generate(seed);
  return fresh.copy(reinterpret_cast<char*>(data), capacity);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string fault = check_within_bounds(std::string(data, data + size));
  if (fault.empty()) return 0;
  std::fprintf(stderr, "Fault: %s\n", fault.c_str());
  std::abort();
}

}  // extern "C"
