#pragma once

#include <cstddef>
#include <vector>

#include "codec/elements/allowance.h"
#include "codec/tensor_proto/decode/plan.h"

namespace tensorwire::detail::codec {

/// Applies the size limits to the checked plans of one call, summed.
class Budget {
 public:
  explicit Budget(const Limits& limits) : allowance_(limits) {}

  /// The plan's pieces must outlive the budget.
  Status charge(const Plan& plan);

  /// Plan::fill_bytes exactly, which for varints takes a pass over them.
  static std::size_t true_fill(const Plan& plan);

 private:
  /// A tensor of varints, whose fill is charged at its upper bound.
  struct Estimate {
    WireTensor wire;
    Runs runs;
    std::uint32_t field;
    std::size_t count;
    std::size_t element_size;

    std::size_t true_fill() const;
  };

  Allowance allowance_;
  std::size_t estimated_fill_ = 0;
  std::vector<Estimate> estimates_;
};

inline Status check_budget(const Plan& plan) {
  const Limits& limits = plan.options->limits;
  if (plan.decoded_bytes <= limits.max_decoded_bytes && plan.fill_bytes <= limits.max_fill_bytes) {
    return {};
  }
  return Budget(limits).charge(plan);
}

}  // namespace tensorwire::detail::codec
