// time_loading MODEL: prints the seconds that load_weights takes on one thread and on two, and that
// map_weights takes, each in this fresh process's best of three.

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "tensorwire/weights.h"

namespace {

template <class Load>
double best_seconds(Load load) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int round = 0; round < 3; ++round) {
    const auto start = std::chrono::steady_clock::now();
    const tensorwire::NamedTensors weights = load().value();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("usage: time_loading MODEL\n", stderr);
    return 2;
  }
  for (const unsigned threads : {1U, 2U}) {
    std::printf("%g\n", best_seconds([&] {
                  return tensorwire::load_weights(argv[1], {.threads = threads});
                }));
  }
  std::printf("%g\n", best_seconds([&] { return tensorwire::map_weights(argv[1]); }));
} catch (const std::exception& error) {
  std::fprintf(stderr, "time_loading: %s\n", error.what());
  return 1;
}
