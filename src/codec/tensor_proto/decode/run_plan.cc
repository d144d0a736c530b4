#include "codec/tensor_proto/decode/run_plan.h"

#include "codec/elements/element_sink.h"
#include "codec/elements/sub_byte.h"
#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/external_data.h"
#include "codec/tensor_proto/decode/fill.h"

namespace tensorwire::detail {
namespace {

template <class... Pieces>
Error not_viewable(const Plan& plan, const Pieces&... why) {
  return fail(ErrorCode::not_viewable, plan.runs.offset, why..., "; decode the tensor instead");
}

// Whatever the values' place, these have to be worked on.
Status check_coding_is_final(const Plan& plan) {
  if (plan.dtype == DType::string) return not_viewable(plan, "strings need a table of offsets");
  if (plan.dtype != plan.wire_dtype) {
    return not_viewable(plan, "the values are ", plan.wire_dtype, ", not ", plan.dtype);
  }
  if (plan.count == 0 && plan.runs.count == 0) return {};
  if (plan.field_rule().role == Role::varints) {
    return not_viewable(plan, "the values are varints in ", plan.field_rule().name);
  }
  if (plan.count != 0 && plan.rules().elements_per_unit(plan.dtype) != 1) {
    return not_viewable(plan, "several elements of ", plan.dtype, " share each byte");
  }
  return {};
}

Result<TensorView> view_bytes(const Plan& plan, Bytes bytes) {
  const DTypeTraits& type = traits(plan.dtype);
  if (!is_aligned(bytes.data(), type.alignment())) {
    return not_viewable(plan, "the values are not aligned to the ", type.alignment(),
                        " bytes that ", plan.dtype, " needs (EncodeOptions::align pads them)");
  }
  if (type.is_sub_byte()) {
    const std::size_t bad = find_bad_element(plan.dtype, bytes.data(), bytes.size());
    if (bad != bytes.size()) {
      const bool refused = plan.dtype == DType::boolean && !plan.rules().bools_are_integers;
      if (refused) return bad_bool(plan, bad, bytes[bad]);
      return not_viewable(plan, "element ", bad, " is not as memory holds ", plan.dtype);
    }
  }
  TensorView view;
  TensorAccess::point(view, plan.dtype, plan.shape, bytes);
  return view;
}

}  // namespace

Status decode_plan(Plan& plan, std::span<const Bytes> input, Tensor& tensor) {
  TW_TRY(check_budget(plan));
  Memory& memory = TensorAccess::memory(tensor);
  const std::size_t size = plan.memory_size();
  const bool holds_input = overlaps(input, Bytes(memory.get(), capacity_of(memory)));

  Memory old;  // kept until the input that it holds has been read
  if (holds_input || size > capacity_of(memory)) [[unlikely]] {
    old = std::move(memory);
    if (!holds_input) old.reset();
    auto fresh = allocate_memory(size);
    TW_TRY(fresh);
    memory = std::move(*fresh);
  }
  Filled filled;
  TW_TRY(fill(plan, memory.get(), filled));
  filled.point(TensorAccess::view(tensor), plan);
  return {};
}

Result<TensorView> view_plan(const Plan& plan) {
  TW_TRY(check_coding_is_final(plan));
  if (plan.count == 0) return view_bytes(plan, {});
  if (plan.external) return not_viewable(plan, "the values are in another file");

  const std::size_t size = plan.decoded_bytes;
  if (plan.runs.bytes < size) {
    return not_viewable(plan, "the wire has fewer values than the shape, and the rest are implied");
  }
  Reader run = plan.runs.first;
  if (run.size() < size) return not_viewable(plan, "the values lie in ", plan.runs.count, " runs");
  if (run.piece().size() < size) return not_viewable(plan, "the values lie in several slices");
  return view_bytes(plan, run.piece().first(size));
}

Result<SharedTensor> map_plan(Plan& plan) {
  if (plan.external && plan.count != 0 && check_coding_is_final(plan)) {
    const auto data = open_external_data(plan);
    TW_TRY(data);
    auto mapping = data->file.map(data->offset, plan.raw_size());
    TW_TRY(mapping);
    if (auto view = view_bytes(plan, mapping->bytes)) {
      return TensorAccess::mapped(std::move(*view), std::move(mapping->owner));
    }
  }
  Tensor tensor;
  TW_TRY(decode_plan(plan, {}, tensor));
  return SharedTensor(std::move(tensor));
}

}  // namespace tensorwire::detail
