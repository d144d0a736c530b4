#include "tensorwire/decode.h"

#include "codec/tensor_proto/decode/budget.h"
#include "codec/tensor_proto/decode/fill.h"
#include "codec/tensor_proto/decode/run_plan.h"
#include "codec/tensor_proto/decode/small_tensor.h"

namespace tensorwire {
namespace {

using detail::Plan;

// Calls `use` with a plan, still blank, for the whole of the input.
template <class Use>
auto with_plan(const Input& wire, const DecodeOptions& options, Use use) {
  return detail::guarded([&]() -> decltype(use(std::declval<Plan&>())) {
    detail::Reader whole;
    TW_TRY(whole.open(wire.slices()));
    Plan plan(
        {{&whole, 1}, &detail::rules_of(options.dialect), detail::depth_allowed(options.limits)},
        options);
    return use(plan);
  });
}

[[gnu::noinline]] Result<void> decode_tensor(const Input& wire, Tensor& tensor,
                                             const DecodeOptions& options) {
  auto decoded = with_plan(wire, options, [&](Plan& plan) -> Result<void> {
    TW_TRY(make_plan(plan));
    return decode_plan(plan, wire.slices(), tensor);
  });
  if (!decoded) detail::make_empty(tensor);
  return decoded;
}

[[gnu::noinline]] Result<Shape> decode_bytes(const Input& wire, DType dtype,
                                             std::span<std::byte> out,
                                             const DecodeOptions& options) {
  return with_plan(wire, options, [&](Plan& plan) -> Result<Shape> {
    TW_TRY(make_plan(plan));
    if (detail::traits(plan.dtype).storage != dtype) {
      return detail::fail(ErrorCode::type_mismatch, 0, "expected a tensor of ", dtype,
                          ", found one of ", plan.dtype);
    }
    if (plan.decoded_bytes > out.size()) {
      return detail::fail(ErrorCode::buffer_too_small, 0, "expected room for the ", plan.count,
                          " elements of shape ", plan.shape, ", found room for ",
                          out.size() / detail::traits(dtype).size);
    }
    TW_TRY(check_budget(plan));
    if (detail::overlaps(wire.slices(), out.first(plan.decoded_bytes))) {
      return detail::fail(ErrorCode::unsupported, 0, "the destination overlaps the input");
    }
    detail::Filled filled;
    TW_TRY(fill(plan, out.data(), filled));
    return std::move(plan.shape);
  });
}

bool decode_small_tensor(const Input& wire, Tensor& tensor, const DecodeOptions& options) {
  using detail::TensorAccess;
  TensorView& view = TensorAccess::view(tensor);
  const detail::Memory& memory = TensorAccess::memory(tensor);
  detail::SmallTensor small;
  if (!small.read(wire, options, TensorAccess::shape(view) = Shape()) ||
      !small.fill({memory.get(), detail::capacity_of(memory)})) {
    return false;
  }
  TensorAccess::point(view, small.dtype(), Bytes(memory.get(), small.byte_size()));
  return true;
}

}  // namespace

Result<TensorInfo> inspect(Input wire, const DecodeOptions& options) {
  return with_plan(wire, options, [&](Plan& plan) -> Result<TensorInfo> {
    detail::Scan scan;
    TW_TRY(describe(plan, scan));
    return info_of(plan, scan, options.convert_to);
  });
}

Result<Tensor> decode(Input wire, const DecodeOptions& options) {
  Tensor tensor;
  TW_TRY(decode_tensor(wire, tensor, options));
  return tensor;
}

Result<void> decode_into(Input wire, Tensor& reused, const DecodeOptions& options) {
  if (decode_small_tensor(wire, reused, options)) return {};
  return decode_tensor(wire, reused, options);
}

Result<Shape> detail::decode_into_bytes(const Input& wire, DType dtype, std::span<std::byte> out,
                                        const DecodeOptions& options) {
  Shape shape;
  SmallTensor small;
  if (small.read(wire, options, shape) && traits(small.dtype()).storage == dtype && small.fill(out))
    return shape;
  return decode_bytes(wire, dtype, out, options);
}

Result<TensorView> view(Input wire, const DecodeOptions& options) {
  return with_plan(wire, options, [&](Plan& plan) -> Result<TensorView> {
    TW_TRY(make_plan(plan));
    return view_plan(plan);
  });
}

}  // namespace tensorwire
