#pragma once

#include <cstddef>

#include "tensorwire/error.h"

namespace tensorwire::cli {

/// The bad tensors of a command that goes on to the others.
class Faults {
 public:
  /// Tells the first few. A limit, or want of memory, ends the command instead.
  void report(const Error& error);

  std::size_t count() const { return count_; }

  /// Gives the exit status.
  int finish() const;

 private:
  std::size_t count_ = 0;
};

}  // namespace tensorwire::cli
