#include "codec/tensor_proto/decode/budget.h"

#include <algorithm>

namespace tensorwire::detail::codec {

Status Budget::charge(const Plan& plan) {
  const Charged tensor{plan.dtype, plan.shape, plan.runs.offset};
  TW_TRY(allowance_.take_decoded(tensor, plan.decoded_bytes));
  if (plan.fill_bytes == 0) return {};

  const Estimate own{plan.wire, plan.runs, plan.field, plan.count, traits(plan.dtype).size};
  const bool estimated = plan.field_rule().role == Role::varints;
  if (saturating_add(estimated_fill_, plan.fill_bytes) <= allowance_.fill_left()) {
    if (!estimated) return allowance_.take_fill(tensor, plan.fill_bytes);
    estimates_.push_back(own);
    estimated_fill_ += plan.fill_bytes;
    return {};
  }
  // The true figures take a pass over the values, so they are found only when the bounds fail.
  std::size_t earlier = 0;
  for (const Estimate& estimate : estimates_) earlier += estimate.true_fill();
  estimates_.clear();
  estimated_fill_ = 0;
  return allowance_.take_fill(tensor, estimated ? own.true_fill() : plan.fill_bytes, earlier);
}

std::size_t Budget::true_fill(const Plan& plan) {
  if (plan.fill_bytes == 0 || plan.field_rule().role != Role::varints) return plan.fill_bytes;
  return Estimate{plan.wire, plan.runs, plan.field, plan.count, traits(plan.dtype).size}
      .true_fill();
}

// A tensor with a bad varint counts as having no values.
std::size_t Budget::Estimate::true_fill() const {
  const auto found = count_values(wire, field, runs);
  return saturating_multiply(count - std::min(count, found ? *found : 0), element_size);
}

}  // namespace tensorwire::detail::codec
