#include "codec/tensor_proto/decode/run_plan.h"

#include "codec/elements/allowance.h"
#include "codec/tensor_proto/decode/fill.h"
#include "codec/tensor_proto/decode/stored_values.h"

namespace tensorwire::detail::codec {
namespace {

template <class... Pieces>
Error not_viewable(const Plan& plan, const Pieces&... why) {
  return fail(ErrorCode::not_viewable, plan.runs.offset, why..., "; decode the tensor instead");
}

// The bound on the fill of varints is loose, and the exact figure takes a pass over them.
Status check_limits(const Plan& plan) {
  const Limits& limits = plan.options->limits;
  if (plan.decoded_bytes <= limits.max_decoded_bytes && plan.fill_bytes <= limits.max_fill_bytes) {
    return {};
  }
  Allowance allowance(limits);
  const Charged tensor{plan.dtype, plan.shape, plan.runs.offset};
  TW_TRY(allowance.take_decoded(tensor, plan.decoded_bytes));
  const bool is_bound = plan.fill_bytes != 0 && plan.field_rule().role == Role::varints;
  return allowance.take_fill(
      tensor, is_bound ? decoded_size(plan.dtype, implied_varints(plan)) : plan.fill_bytes);
}

}  // namespace

std::size_t implied_varints(const Plan& plan) {
  const auto found = count_values(plan.wire, plan.field, plan.runs);
  return plan.count - std::min(plan.count, found ? *found : 0);
}

Result<SharedTensor> values_in_place(const Plan& plan) {
  if (plan.dtype == DType::string) return not_viewable(plan, "strings need a table of offsets");
  if (plan.dtype != plan.wire_dtype) {
    return not_viewable(plan, "the values are ", plan.wire_dtype, ", not ", plan.dtype);
  }
  if (plan.field_rule().role == Role::varints && (plan.count != 0 || plan.runs.count != 0)) {
    return not_viewable(plan, "the values are varints in ", plan.field_rule().name);
  }
  if (plan.count == 0) return StoredArray{plan.coding(), plan.shape}.map();
  if (!plan.external && plan.runs.bytes < plan.raw_size()) {
    return not_viewable(plan, "the wire has fewer values than the shape, and the rest are implied");
  }
  if (!plan.external && plan.runs.first.size() < plan.raw_size()) {
    return not_viewable(plan, "the values lie in ", plan.runs.count, " runs");
  }
  return with_stored_values(plan, [](const StoredArray& array) { return array.map(); });
}

Status decode_plan(Plan& plan, std::span<const Bytes> input, const Destination& destination) {
  Claim claim(destination, plan.dtype, plan.shape);
  TW_TRY(claim.check());
  TW_TRY(check_limits(plan));
  TW_TRY(claim.take(plan.memory_size(), input));
  Filled filled;
  TW_TRY(fill(plan, claim.placement(), filled));
  claim.finish(filled.bytes, filled.offsets);
  return {};
}

Result<TensorView> view_plan(const Plan& plan) {
  if (plan.external && plan.count != 0) return not_viewable(plan, "the values are in another file");
  const auto tensor = values_in_place(plan);
  TW_TRY(tensor);
  return tensor->view();
}

}  // namespace tensorwire::detail::codec
