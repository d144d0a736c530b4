#include "codec/unread/proto_tensor.h"

#include "codec/elements/cast.h"
#include "codec/tensor_proto/decode/run_plan.h"

namespace tensorwire::detail::codec {

Result<Cost> ProtoTensor::cost(DType dtype) const {
  const std::size_t stored = plan.external ? plan.raw_size() : 0;
  if (dtype == plan.dtype)
    return Cost{plan.decoded_bytes, plan.fill_bytes, stored, plan.runs.offset};
  TW_TRY(Cast::check(plan.wire_dtype, dtype));
  const std::size_t implied = plan.fill_bytes / traits(plan.dtype).size;
  return Cost{decoded_size(dtype, plan.count), decoded_size(dtype, implied), stored,
              plan.runs.offset};
}

std::size_t ProtoTensor::exact_fill(const Cost& cost, DType dtype) const {
  return cost.fill == 0 || plan.field_rule().role != Role::varints
             ? cost.fill
             : decoded_size(dtype, implied_varints(plan));
}

Status ProtoTensor::fill(const Reading& reading, const Placement& to, Filled& filled) const {
  if (reading.dtype == plan.dtype && reading.out_of_range == plan.options->out_of_range) {
    return codec::fill(plan, to, filled);
  }
  const DecodeOptions options = [&] {
    DecodeOptions own = *plan.options;
    own.out_of_range = reading.out_of_range;
    return own;
  }();
  Plan converting = plan;
  converting.options = &options;
  converting.dtype = reading.dtype;
  converting.decoded_bytes = cost(reading.dtype)->decoded;
  return codec::fill(converting, to, filled);
}

Result<SharedTensor> ProtoTensor::map(const Reading& /*reading*/) const {
  return values_in_place(plan);
}

}  // namespace tensorwire::detail::codec
