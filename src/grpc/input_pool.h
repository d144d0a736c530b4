#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "tensorwire/named_tensors.h"

namespace tensorwire::detail {

/// Memory for inputs, passed from finished calls to new ones.
class InputPool {
 public:
  InputPool() { idle_.reserve(most_idle); }

  NamedTensors take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return {};
    NamedTensors inputs = std::move(idle_.back());
    idle_.pop_back();
    return inputs;
  }

  void give_back(NamedTensors inputs) {
    inputs.clear();
    const std::lock_guard lock(mutex_);
    if (idle_.size() < most_idle) idle_.push_back(std::move(inputs));
  }

 private:
  // A burst of calls must not keep its memory for good.
  static constexpr std::size_t most_idle = 8;

  std::mutex mutex_;
  std::vector<NamedTensors> idle_;
};

}  // namespace tensorwire::detail
