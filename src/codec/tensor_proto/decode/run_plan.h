#pragma once

#include <span>

#include "codec/tensor_proto/decode/plan.h"
#include "tensorwire/shared_tensor.h"

// What can be made of a checked plan, for one tensor on its own or inside a message.
namespace tensorwire::detail {

/// Applies the limits, and decodes. The tensor's memory is reused if it is large enough and holds
/// none of `input`. After a failure the caller must call make_empty.
Status decode_plan(Plan& plan, std::span<const Bytes> input, Tensor& tensor);

/// Forgets a tensor's contents, and keeps its memory.
inline void make_empty(Tensor& tensor) { TensorAccess::view(tensor) = TensorView(); }

Result<TensorView> view_plan(const Plan& plan);

/// Maps an external tensor if its bytes are final and aligned, and otherwise decodes.
Result<SharedTensor> map_plan(Plan& plan);

}  // namespace tensorwire::detail
