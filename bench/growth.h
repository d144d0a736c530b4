#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <functional>
#include <protozero/pbf_writer.hpp>
#include <stdexcept>
#include <string>

#include "memory_use.h"

// Shows how time and memory grow on awkward input, by running each case at two sizes.
namespace tensorwire::bench {

using Work = std::function<void()>;

inline std::string nested(std::uint32_t number, const std::string& bytes) {
  std::string field;
  protozero::pbf_writer(field).add_bytes(number, bytes);
  return field;
}

inline std::string times(std::size_t count, const std::string& bytes) {
  std::string all;
  all.reserve(count * bytes.size());
  while (count-- > 0) all += bytes;
  return all;
}

struct Cost {
  double seconds = 1e9;
  double mebibytes = 0;
};

inline Cost cost_of(const Work& work) {
  Cost cost;
  for (int repetition = 0; repetition < 2; ++repetition) {
    const std::size_t peak = peak_memory([&] {
      const std::clock_t start = std::clock();
      work();
      cost.seconds =
          std::min(cost.seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    });
    cost.mebibytes = std::max(cost.mebibytes, static_cast<double>(peak) / (1 << 20));
  }
  return cost;
}

/// In a process of its own, because blocks that an earlier case left would be reused unseen.
inline Cost cost_of(Work (*prepare)(std::size_t), std::size_t size) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
  Cost cost;
  const pid_t child = fork();
  if (child == 0) {
    cost = cost_of(prepare(size));
    _exit(write(ends[1], &cost, sizeof cost) == sizeof cost ? 0 : 1);
  }
  close(ends[1]);
  const bool measured = read(ends[0], &cost, sizeof cost) == sizeof cost;
  close(ends[0]);
  waitpid(child, nullptr, 0);
  if (!measured) throw std::runtime_error("the case failed at N = " + std::to_string(size));
  return cost;
}

/// Prints the headings, and caps the process, inputs included, at 1 GiB.
inline void start_table() {
  const rlimit cap{1 << 30, 1 << 30};
  if (setrlimit(RLIMIT_AS, &cap) != 0) throw std::runtime_error("cannot cap the address space");
  std::puts("| Input | N | At N | At 10 N | Time | Memory |\n|---|---|---|---|---|---|");
}

inline void report(const char* name, std::size_t size, Work (*prepare)(std::size_t)) {
  const Cost small = cost_of(prepare, size);
  const Cost large = cost_of(prepare, 10 * size);
  std::printf("| %s | %zu | %.3f s, %.0f MiB | %.3f s, %.0f MiB | %.1f× | %.1f× |\n", name, size,
              small.seconds, small.mebibytes, large.seconds, large.mebibytes,
              large.seconds / small.seconds,
              std::max(large.mebibytes, 1.0) / std::max(small.mebibytes, 1.0));
  std::fflush(stdout);
}

}  // namespace tensorwire::bench
