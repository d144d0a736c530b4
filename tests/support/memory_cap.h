#pragma once

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <fstream>

namespace tensorwire::test {

inline constexpr bool sanitized =
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    true;
#elif defined(__has_feature)
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
    false;
#endif

inline constexpr const char* no_room_for_sanitizers =
    "a sanitizer's shadow memory does not fit under the cap";

/// Expects `holds()` in a child process that can map only `size` more bytes than it has.
template <class Holds>
void expect_within_memory(std::size_t size, Holds holds) {
  const auto run = [&] {
    std::size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t most = pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) + size;
    const rlimit cap{most, most};
    std::_Exit(setrlimit(RLIMIT_AS, &cap) == 0 && holds() ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace tensorwire::test
