#include "codec/budget.h"

#include <algorithm>

namespace tensorwire::detail {
namespace {

// Replaces the bound on what a tensor of varints repeats with the true figure. That takes a pass
// over the values, so it is done only when the bounds are not good enough.
Status measure_fill(Plan& plan) {
  if (plan.fill_bytes == 0 || plan.field_rule().role != Role::varints) return {};
  std::size_t found = 0;
  TW_TRY(for_each_run(plan.wire, plan.field, plan.runs,
                      [&](const Reader& run) { return count_varints(run, found); }));
  const std::size_t missing = plan.count - std::min(plan.count, found);
  plan.fill_bytes = saturating_multiply(missing, traits(plan.dtype).size);
  return {};
}

Error over_limit(const Plan& plan, std::size_t own, std::size_t total, const char* what,
                 const char* option, std::size_t limit) {
  Error error = fail(ErrorCode::limit_exceeded, plan.runs.offset, plan.dtype, " of shape ",
                     plan.shape, " needs ", own == SIZE_MAX ? "at least " : "", own, what);
  if (total != own) error.message += " (" + std::to_string(total) + " with the tensors before it)";
  error.message += std::string(", but Limits::") + option + " is " + std::to_string(limit);
  return error;
}

}  // namespace

Status check_budget(std::span<Plan> plans, const Limits& limits, std::size_t& culprit) {
  std::size_t fill_bound = 0;
  for (const Plan& plan : plans) fill_bound = saturating_add(fill_bound, plan.fill_bytes);

  std::size_t decoded = 0;
  std::size_t fill = 0;
  for (culprit = 0; culprit < plans.size(); ++culprit) {
    Plan& plan = plans[culprit];
    if (fill_bound > limits.max_fill_bytes) TW_TRY(measure_fill(plan));
    decoded = saturating_add(decoded, plan.decoded_bytes);
    fill = saturating_add(fill, plan.fill_bytes);
    if (decoded > limits.max_decoded_bytes) {
      return over_limit(plan, plan.decoded_bytes, decoded, " bytes", "max_decoded_bytes",
                        limits.max_decoded_bytes);
    }
    if (fill > limits.max_fill_bytes) {
      return over_limit(plan, plan.fill_bytes, fill,
                        " bytes of repeats or zeros that are not on the wire", "max_fill_bytes",
                        limits.max_fill_bytes);
    }
  }
  return {};
}

}  // namespace tensorwire::detail
