#pragma once

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <memory_resource>
#include <thread>
#include <utility>

#include "binding.h"
#include "tensorwire/save_weights.h"

// Ctrl-C during long calls. Python only notes a signal, and runs its handler when it is asked to.
namespace tensorwire::python {

/// How often a long call takes the GIL to ask.
inline constexpr std::chrono::milliseconds signal_interval{20};

inline void raise_if_interrupted() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// On a worker of run_on_worker, whether the caller has stopped waiting. Otherwise it is null.
inline thread_local const std::atomic<bool>* worker_is_abandoned = nullptr;

/// Returns `work()`, which runs on a thread of its own. If a signal's handler raises, so does this
/// call, at once, and `work` is left to end alone. So it must own all that it uses, and no Python
/// object.
template <class Work>
auto run_on_worker(Work work) {
  const auto is_abandoned = std::make_shared<std::atomic<bool>>(false);
  std::packaged_task<decltype(work())()> task([is_abandoned, work = std::move(work)] {
    worker_is_abandoned = is_abandoned.get();
    return work();
  });
  auto outcome = task.get_future();
  std::thread worker(std::move(task));
  while (without_gil([&] { return outcome.wait_for(signal_interval); }) !=
         std::future_status::ready) {
    if (PyErr_CheckSignals() == 0) continue;
    *is_abandoned = true;
    worker.detach();
    throw nb::python_error();
  }
  worker.join();
  return outcome.get();
}

/// Gives the library's own memory, but none to an abandoned worker. A load asks for memory before
/// each large tensor, so that is where an abandoned one ends.
std::pmr::memory_resource* memory_until_abandoned();

/// Runs a job that takes an OnProgress, without the GIL. Before each step it calls `callback`,
/// unless that is None, and looks for signals. An exception from either ends the job, and is
/// raised.
void run_with_progress(nb::handle callback, const std::function<Result<void>(OnProgress)>& job);

}  // namespace tensorwire::python
