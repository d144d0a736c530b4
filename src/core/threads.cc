#include "core/threads.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tensorwire::detail::core {
namespace {

// A quota is the CPU time that a cgroup may take in each period. Version 2 keeps both numbers in
// one file, and version 1 in two. Where there is no quota, it reads as "max" or -1.
unsigned cores_of_cgroup(const std::filesystem::path& folder) {
  long long quota = 0;
  long long period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return UINT_MAX;
  return static_cast<unsigned>(std::min<long long>((quota + period - 1) / period, UINT_MAX));
}

// The quotas of a cgroup's ancestors bind it too.
unsigned cores_by_quota() {
  unsigned cores = UINT_MAX;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    std::filesystem::path folder = "/sys/fs/cgroup/" + controllers;
    cores = std::min(cores, cores_of_cgroup(folder));
    for (const auto& part : std::filesystem::path(line.substr(second + 1)).relative_path()) {
      cores = std::min(cores, cores_of_cgroup(folder /= part));
    }
  }
  return cores;
}

}  // namespace

unsigned usable_cores() {
  cpu_set_t allowed;
  const unsigned cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? static_cast<unsigned>(CPU_COUNT(&allowed))
                             : std::thread::hardware_concurrency();
  return std::max(std::min(cores, cores_by_quota()), 1U);
}

Status run_tasks(std::size_t count, unsigned threads,
                 const std::function<Status(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t first_failed = count;
  Status outcome;
  const auto work = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      Status done = guarded([&] { return task(i); });
      if (done) continue;
      next = count;
      const std::scoped_lock lock(mutex);
      if (i < first_failed) outcome = std::move(done);
      first_failed = std::min(first_failed, i);
    }
  };
  {
    std::vector<std::jthread> helpers;
    try {
      while (helpers.size() + 1 < std::min<std::size_t>(threads, count)) helpers.emplace_back(work);
    } catch (const std::system_error&) {
      // Fewer threads only take longer.
    }
    work();
  }
  return outcome;
}

}  // namespace tensorwire::detail::core
