#pragma once

#include <span>

#include "codec/elements/claim.h"
#include "codec/tensor_proto/decode/plan.h"

// What can be made of a checked plan, for one tensor on its own or inside a message.
namespace tensorwire::detail::codec {

/// Checks the destination and the limits, and decodes. `input` is what the plan lies in.
Status decode_plan(Plan& plan, std::span<const Bytes> input, const Destination& destination);

/// The elements of a tensor of varints that are not on the wire; all of them if a varint is bad.
std::size_t implied_varints(const Plan& plan);

/// The values where they lie, or `not_viewable` if they have to be worked on.
Result<SharedTensor> values_in_place(const Plan& plan);

Result<TensorView> view_plan(const Plan& plan);

}  // namespace tensorwire::detail::codec
