#include "tensorwire/decode.h"

#include "codec/tensor_proto/decode/run_plan.h"
#include "codec/tensor_proto/decode/small_tensor.h"

namespace tensorwire {

using namespace detail::codec;

namespace {

// Calls `use` with a plan, still blank, for the whole of the input.
template <class Use>
auto with_plan(const Input& wire, const DecodeOptions& options, Use use) {
  return guarded([&]() -> decltype(use(std::declval<Plan&>())) {
    Reader whole;
    TW_TRY(whole.open(wire.slices()));
    Plan plan({{&whole, 1}, &rules_of(options.dialect), depth_allowed(options.limits)}, options);
    return use(plan);
  });
}

[[gnu::noinline]] Result<Shape> decode_in_steps(const Input& wire, const detail::Destination& out,
                                                const DecodeOptions& options) {
  return emptied_on_failure(out, with_plan(wire, options, [&](Plan& plan) -> Result<Shape> {
                              TW_TRY(make_plan(plan));
                              TW_TRY(decode_plan(plan, wire.slices(), out));
                              return std::move(plan.shape);
                            }));
}

bool decode_small_tensor(const Input& wire, Tensor& tensor, const DecodeOptions& options) {
  TensorView& view = TensorAccess::view(tensor);
  const detail::Memory& memory = TensorAccess::memory(tensor);
  SmallTensor small;
  if (!small.read(wire, options, TensorAccess::shape(view) = Shape()) ||
      !small.fill({memory.get(), capacity_of(memory)})) {
    return false;
  }
  TensorAccess::point(view, small.dtype(), Bytes(memory.get(), small.byte_size()));
  return true;
}

}  // namespace

Result<TensorInfo> inspect(Input wire, const DecodeOptions& options) {
  return with_plan(wire, options, [&](Plan& plan) -> Result<TensorInfo> {
    Scan scan;
    TW_TRY(describe(plan, scan));
    return info_of(plan, scan, options.convert_to);
  });
}

Result<Tensor> decode(Input wire, const DecodeOptions& options) {
  Tensor tensor;
  TW_TRY(decode_in_steps(wire, destination_of(tensor), options));
  return tensor;
}

Result<void> decode_into(Input wire, Tensor& reused, const DecodeOptions& options) {
  if (decode_small_tensor(wire, reused, options)) return {};
  TW_TRY(decode_in_steps(wire, destination_of(reused), options));
  return {};
}

Result<Shape> detail::decode_to(const Input& wire, const Destination& out,
                                const DecodeOptions& options) {
  Shape shape;
  SmallTensor small;
  if (!out.memory.empty() && small.read(wire, options, shape) && small.dtype() == out.dtype &&
      small.fill(out.memory)) {
    return shape;
  }
  return decode_in_steps(wire, out, options);
}

Result<TensorView> view(Input wire, const DecodeOptions& options) {
  return with_plan(wire, options, [&](Plan& plan) -> Result<TensorView> {
    TW_TRY(make_plan(plan));
    return view_plan(plan);
  });
}

}  // namespace tensorwire
