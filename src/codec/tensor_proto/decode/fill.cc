#include "codec/tensor_proto/decode/fill.h"

#include "codec/elements/element_sink.h"
#include "codec/packed/varint_decoder.h"
#include "codec/tensor_proto/decode/stored_values.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

Status put_fixed_runs(const Plan& plan, ElementSink& sink) {
  return for_each_run(plan.wire, plan.field, plan.runs, [&](const Reader& run) {
    return ReaderSource(run).pour(run.offset(), run.size(), sink);
  });
}

Status put_varints(const Plan& plan, ElementSink& sink) {
  VarintDecoder decoder(sink, varint_fit_of(plan));
  TW_TRY(for_each_run(plan.wire, plan.field, plan.runs,
                      [&](const Reader& run) { return decoder.put(run); }));
  return check_varint_count(plan, decoder.found());
}

[[gnu::noinline]] Status fill_numbers(const Plan& plan, const Placement& to, Filled& filled) {
  const Target target(plan.dtype, plan.options->out_of_range);
  if (plan.is_stored_array()) {
    return with_stored_values(plan,
                              [&](const StoredArray& array) { return array.read(target, to); });
  }
  ElementSink sink(plan.coding(), target, to, plan.count, plan.whereabouts());
  TW_TRY((plan.field_rule().role == Role::varints ? put_varints : put_fixed_runs)(plan, sink));
  TW_TRY(sink.flush());
  filled.repeated = sink.written() < plan.count;
  if (filled.repeated) sink.repeat_last();
  return {};
}

}  // namespace

Status fill(const Plan& plan, const Placement& to, Filled& filled) {
  if (plan.dtype == DType::string) return fill_strings(plan, to.data, filled);
  const std::size_t size = plan.decoded_bytes;
  filled.bytes = Bytes(to.data, size);

  // Most tensors are small, and one copy is all there is to do for them.
  const Bytes first = plan.runs.first.buffered();
  if (first.size() == size && size < simd::stream_threshold && plan.dtype == plan.wire_dtype &&
      !traits(plan.dtype).is_sub_byte() && plan.field_rule().role != Role::varints &&
      to.is_contiguous()) {
    simd::active().copy(first.data(), size, to.data);
    return {};
  }
  return fill_numbers(plan, to, filled);
}

}  // namespace tensorwire::detail::codec
