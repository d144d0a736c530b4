#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "fuzz/targets.h"

// One program serves every target: `fuzzer --target=NAME [libFuzzer's flags] [corpus folders]`.
namespace {

const tensorwire::test::FuzzTarget* chosen = nullptr;

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerInitialize(const int* argc, char*** argv) {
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
  const std::string fault = chosen->check(std::string(data, data + size));
  if (fault.empty()) return 0;
  std::fprintf(stderr, "Fault: %s\n", fault.c_str());
  std::abort();
}

}  // extern "C"
