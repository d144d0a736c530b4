#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>

#include "race.h"

namespace tensorwire::bench {

/// A contender whose runs are timed on all of its threads.
class Job {
 public:
  virtual ~Job() = default;
  virtual void run() = 0;
  /// Throws unless the last run gave the right result.
  virtual void verify() = 0;
};

/// Runs a job in a child process. malloc adapts to the sizes that a process frees, so rivals that
/// share one gain and lose by each other's habits.
class OwnProcess {
 public:
  /// `make` is called in the child. This process must have only one thread.
  explicit OwnProcess(const std::function<std::unique_ptr<Job>()>& make);
  OwnProcess(const OwnProcess&) = delete;
  OwnProcess& operator=(const OwnProcess&) = delete;
  ~OwnProcess();

  /// It must not outlive this object.
  Contender contender(std::string name);

 private:
  enum class Order : char { run, verify };

  [[noreturn]] static void obey(int socket, const std::function<std::unique_ptr<Job>()>& make);
  void give(Order order);

  pid_t child_ = 0;
  int socket_ = -1;
  Nanoseconds spent_{0};
};

}  // namespace tensorwire::bench
