#include "codec/tensor_proto/decode/budget.h"

#include <algorithm>

namespace tensorwire::detail {
namespace {

Error over_limit(const Plan& plan, std::size_t own, std::size_t total, const char* what,
                 const char* option, std::size_t limit) {
  Error error = fail(ErrorCode::limit_exceeded, plan.runs.offset, plan.dtype, " of shape ",
                     plan.shape, " needs ", own == SIZE_MAX ? "at least " : "", own, what);
  if (total != own) error.message += " (" + std::to_string(total) + " with the tensors before it)";
  error.message += std::string(", but Limits::") + option + " is " + std::to_string(limit);
  return error;
}

}  // namespace

Status Budget::charge(const Plan& plan) {
  decoded_ = saturating_add(decoded_, plan.decoded_bytes);
  if (decoded_ > limits_.max_decoded_bytes) {
    return over_limit(plan, plan.decoded_bytes, decoded_, " bytes", "max_decoded_bytes",
                      limits_.max_decoded_bytes);
  }

  const std::size_t own_fill = plan.fill_bytes;
  if (own_fill == 0) return {};
  const bool estimated = plan.field_rule().role == Role::varints;
  if (estimated) {
    estimates_.push_back({plan.wire, plan.runs, plan.field, plan.count, traits(plan.dtype).size});
    estimated_fill_ = saturating_add(estimated_fill_, own_fill);
  } else {
    fill_ = saturating_add(fill_, own_fill);
  }
  if (saturating_add(fill_, estimated_fill_) <= limits_.max_fill_bytes) return {};

  const std::size_t last_fill = settle_estimates();
  if (fill_ <= limits_.max_fill_bytes) return {};
  return over_limit(plan, estimated ? last_fill : own_fill, fill_,
                    " bytes of repeats or zeros that are not on the wire", "max_fill_bytes",
                    limits_.max_fill_bytes);
}

// The true figures take a pass over the values, so they are found only when the bounds fail.
// Returns the last tensor's. One with a bad varint counts as having no values.
std::size_t Budget::settle_estimates() {
  std::size_t last_fill = 0;
  for (const Estimate& tensor : estimates_) {
    const auto found = count_values(tensor.wire, tensor.field, tensor.runs);
    const std::size_t missing = tensor.count - std::min(tensor.count, found ? *found : 0);
    last_fill = saturating_multiply(missing, tensor.element_size);
    fill_ = saturating_add(fill_, last_fill);
  }
  estimates_.clear();
  estimated_fill_ = 0;
  return last_fill;
}

}  // namespace tensorwire::detail
