#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/assertions.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

// Makes and frees a large tensor, and gives the address that it had.
void* use_a_large_block() {
  Tensor tensor = Tensor::allocate(DType::uint8, {4 << 20}).value();
  return tensor.bytes().data();
}

bool is_still_mapped(void* page) { return msync(page, 1, MS_ASYNC) == 0; }

TEST(KeptMemory, IsGivenBackOnRequest) {
  void* last = nullptr;
  for (int i = 0; i < 4; ++i) last = use_a_large_block();
  ASSERT_TRUE(is_still_mapped(last));
  release_memory();
  EXPECT_FALSE(is_still_mapped(last));
}

TEST(KeptMemory, CanBeUsedInTheChildOfAForkWhileAnotherThreadUsesIt) {
  std::atomic<bool> stop = false;
  const std::jthread busy([&] {
    while (!stop) release_memory();
  });
  for (int i = 0; i < 20; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      release_memory();
      std::_Exit(use_a_large_block() != nullptr ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  stop = true;
}

}  // namespace
}  // namespace tensorwire::test
