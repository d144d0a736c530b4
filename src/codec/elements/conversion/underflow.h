#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "codec/elements/scatter.h"
#include "core/status.h"

namespace tensorwire::detail::codec {

/// Judges the one rule of narrowing that is about a whole tensor: that every non-zero value would
/// become zero. A value *vanishes* if it becomes zero, and *survives* if it does not.
///
/// For a tensor that is read in parts, pass one of these with every part, and then settle it:
///
///     std::vector<Underflow> seen(parts);                // one for each thread
///     array.read_part(target, to, first, count, nullptr, &seen[part]);
///     for (auto& part : seen) all.join(std::move(part));  // once the threads have ended
///     TW_TRY(all.settle());
///
/// Under OutOfRange::clamp, values that vanish are *lifted* to the smallest non-zero value until
/// one survives. settle() may undo that, so the parts must stay where they were written until then.
class Underflow {
 public:
  void join(Underflow&& other);

  /// Gives the error if values vanished and none survived. If one did, lifted values become zeros.
  Status settle() { return error_ || !lifted_.empty() ? settle_vanished() : Status(); }

 private:
  friend class Cast;

  // Elements that are all zeros or lifted.
  struct Run {
    Placement place;
    std::size_t first;
    std::size_t count;
    std::size_t element_size;
  };

  void add_lifted(const Run& run);
  Status settle_vanished();

  bool survived_ = false;
  std::size_t error_index_ = 0;
  std::optional<Error> error_;  // about the first value that vanished
  std::vector<Run> lifted_;
};

}  // namespace tensorwire::detail::codec
