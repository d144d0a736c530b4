#pragma once

#include <cstddef>
#include <span>

#include "codec/plan.h"

namespace tensorwire::detail {

/// Applies the size limits to checked plans together. On an error, `culprit` is the index of the
/// plan that passed one.
Status check_budget(std::span<Plan> plans, const Limits& limits, std::size_t& culprit);

inline Status check_budget(Plan& plan) {
  const Limits& limits = plan.options->limits;
  if (plan.decoded_bytes <= limits.max_decoded_bytes && plan.fill_bytes <= limits.max_fill_bytes) {
    return {};
  }
  std::size_t culprit = 0;
  return check_budget({&plan, 1}, limits, culprit);
}

}  // namespace tensorwire::detail
