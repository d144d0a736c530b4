#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

// One row of the table is one Google Benchmark, and one iteration of it is a round in which every
// contender takes a turn. report.py reads these from its JSON:
//
//   counters   each contender's best time for one call, in nanoseconds, and any other measure
//   label      the targets, as bounds on counters: "protobuf/ours>=7;sliced/ours<=1.15"
//
// Rows whose names differ only after a '@' are variants, and the table shows the worst. So are
// contenders: the counter without the '@' holds the time of the best.
namespace tensorwire::bench {

using Nanoseconds = std::chrono::duration<double, std::nano>;

/// User and system time. On a busy machine a wall clock would be unfair to the slower contender,
/// whose runs are the more likely to be interrupted.
Nanoseconds thread_cpu_time();
/// Summed over all threads, in user and kernel mode.
Nanoseconds process_cpu_time();

struct Contender {
  std::string name;
  /// `shift` is a multiple of 64 below max_shift that changes from round to round. It is for moving
  /// the destination, because the speed of a copy depends on its distance from the source.
  std::function<void(std::size_t shift)> run;
  /// Throws unless the last run, with a shift of 0, gave the right result.
  std::function<void()> verify;
  /// If given, it is called before each timed run, and is not timed.
  std::function<void()> prepare{};
  std::function<Nanoseconds()> now = thread_cpu_time;
};

inline constexpr std::size_t max_shift = 4096;

class Race {
 public:
  explicit Race(benchmark::State& state) : state_(state) {}

  /// `baseline` must take at least `factor` times as long as "ours".
  void expect_faster(const std::string& baseline, double factor);
  /// The counter `measure` must be at most `factor` times the counter `baseline`.
  void expect_within(const std::string& measure, double factor, const std::string& baseline);
  /// Shows the row although it has no target.
  void expect_nothing(const std::string& baseline = "protobuf") { expect_faster(baseline, 0); }
  /// Records a count that must be 0.
  void expect_none(const std::string& measure, std::size_t count);

  void record(const std::string& measure, std::size_t value);

  /// Verifies every contender, then times them. One run makes `calls` calls.
  void run(const std::vector<Contender>& contenders, std::size_t calls = 1);

 private:
  void add_target(const std::string& bound, double limit);

  benchmark::State& state_;
  std::string targets_;
};

/// Registers a row. An exception from `row` is reported as its error.
void add_row(const std::string& name, int rounds, std::function<void(Race&)> row);

/// Throws unless `condition` holds.
void require(bool condition, const char* what);

}  // namespace tensorwire::bench
