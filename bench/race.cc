#include "race.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <limits>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace tensorwire::bench {
namespace {

// A shared machine's speed changes every few milliseconds. Short turns give every contender the
// same quiet moments.
constexpr Nanoseconds turn_length = std::chrono::microseconds(250);

// Until a contender has run a few times, the caches hold what its rival left there, which can help
// it as well as hinder it. Long runs are too large for that to matter.
constexpr int settling_runs = 4;
constexpr Nanoseconds settling_time = std::chrono::milliseconds(2);
constexpr Nanoseconds long_run = std::chrono::milliseconds(10);

Nanoseconds best_of_turn(const Contender& contender, std::size_t shift) {
  const auto time_run = [&] {
    if (contender.prepare) contender.prepare();
    const Nanoseconds start = contender.now();
    contender.run(shift);
    benchmark::ClobberMemory();
    return contender.now() - start;
  };
  Nanoseconds settled = time_run();
  if (settled >= long_run) return settled;
  for (int runs = 1; runs < settling_runs && settled < settling_time; ++runs) settled += time_run();

  Nanoseconds best = Nanoseconds::max();
  for (Nanoseconds total{0}; total < turn_length;) {
    const Nanoseconds taken = time_run();
    best = std::min(best, taken);
    total += taken;
  }
  return best;
}

Nanoseconds time_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Nanoseconds thread_cpu_time() { return time_on(CLOCK_THREAD_CPUTIME_ID); }

Nanoseconds process_cpu_time() { return time_on(CLOCK_PROCESS_CPUTIME_ID); }

void Race::add_target(const std::string& bound, double limit) {
  std::ostringstream target;
  target << (targets_.empty() ? "" : ";") << bound << limit;
  targets_ += target.str();
  state_.SetLabel(targets_);
}

void Race::expect_faster(const std::string& baseline, double factor) {
  add_target(baseline + "/ours>=", factor);
}

void Race::expect_within(const std::string& measure, double factor, const std::string& baseline) {
  add_target(measure + "/" + baseline + "<=", factor);
}

void Race::expect_none(const std::string& measure, std::size_t count) {
  record(measure, count);
  add_target(measure + "<=", 0);
}

void Race::record(const std::string& measure, std::size_t value) {
  state_.counters[measure] = static_cast<double>(value);
}

void Race::run(const std::vector<Contender>& contenders, std::size_t calls) {
  for (const Contender& contender : contenders) {
    try {
      contender.run(0);
      contender.verify();
    } catch (const std::exception& error) {
      throw std::runtime_error(contender.name + ": " + error.what());
    }
  }

  std::vector<double> best(contenders.size(), std::numeric_limits<double>::infinity());
  std::vector<std::size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(1);
  // Buffers that have just been written copy faster for a while, which would favour whoever is
  // first.
  const auto unscored_rounds = static_cast<std::size_t>(state_.max_iterations / 10);
  std::size_t round = 0;
  for ([[maybe_unused]] const auto iteration : state_) {
    const std::size_t shift = round % 4 * (17 * 64);
    // What ran just before leaves its mark on the caches, so no contender always follows another.
    std::shuffle(order.begin(), order.end(), random);
    for (const std::size_t next : order) {
      const double taken = best_of_turn(contenders[next], shift).count();
      if (next == 0) state_.SetIterationTime(taken * 1e-9 / static_cast<double>(calls));
      if (round >= unscored_rounds)
        best[next] = std::min(best[next], taken / static_cast<double>(calls));
    }
    ++round;
  }
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    const std::string& name = contenders[i].name;
    state_.counters[name] = best[i];
    double& family =
        state_.counters.try_emplace(name.substr(0, name.find('@')), best[i]).first->second.value;
    family = std::min(family, best[i]);
  }
}

void add_row(const std::string& name, int rounds, std::function<void(Race&)> row) {
  const auto guarded = [row = std::move(row)](benchmark::State& state) {
    try {
      Race race(state);
      row(race);
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), guarded)->Iterations(rounds)->UseManualTime();
}

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

}  // namespace tensorwire::bench
