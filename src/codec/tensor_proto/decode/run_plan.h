#pragma once

#include <span>

#include "codec/elements/claim.h"
#include "codec/tensor_proto/decode/plan.h"

// What can be made of a checked plan, for one tensor on its own or inside a message.
namespace tensorwire::detail::codec {

/// Checks the destination and the limits, and decodes. `input` is what the plan lies in.
Status decode_plan(Plan& plan, std::span<const Bytes> input, const Destination& destination);

Result<TensorView> view_plan(const Plan& plan);

/// Maps values that lie in a file if they are final and aligned, and otherwise decodes.
Result<SharedTensor> map_plan(Plan& plan);

}  // namespace tensorwire::detail::codec
