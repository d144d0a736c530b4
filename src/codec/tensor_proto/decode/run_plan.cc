#include "codec/tensor_proto/decode/run_plan.h"

#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/fill.h"
#include "codec/tensor_proto/decode/stored_values.h"

namespace tensorwire::detail::codec {
namespace {

template <class... Pieces>
Error not_viewable(const Plan& plan, const Pieces&... why) {
  return fail(ErrorCode::not_viewable, plan.runs.offset, why..., "; decode the tensor instead");
}

// Gives `not_viewable` for values that have to be worked on, wherever they lie.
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

}  // namespace

Status decode_plan(Plan& plan, std::span<const Bytes> input, const Destination& destination) {
  Claim claim(destination, plan.dtype, plan.shape);
  TW_TRY(claim.check());
  TW_TRY(check_budget(plan));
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

Result<SharedTensor> map_plan(Plan& plan) {
  if ((plan.external || plan.detached != nullptr) && plan.count != 0) {
    // Whatever stops the mapping, decoding either works or gives the cause.
    if (auto mapped = values_in_place(plan)) return mapped;
  }
  Tensor tensor;
  TW_TRY(decode_plan(plan, {}, destination_of(tensor)));
  return SharedTensor(std::move(tensor));
}

}  // namespace tensorwire::detail::codec
