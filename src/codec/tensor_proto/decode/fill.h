#pragma once

#include <cstddef>

#include "codec/elements/scatter.h"
#include "codec/tensor_proto/decode/plan.h"
#include "tensorwire/types/tensor_view.h"

// The third step of decoding: kernels write the destination.
namespace tensorwire::detail::codec {

struct Filled {
  Bytes bytes;                           // the elements, or the strings' characters
  const std::size_t* offsets = nullptr;  // strings only
  bool repeated = false;                 // the wire had fewer values than the shape

  void point(TensorView& view, const Plan& plan) const {
    TensorAccess::point(view, plan.dtype, plan.shape, bytes, offsets);
  }
};

/// Writes a checked tensor. Strings need Plan::memory_size() bytes, contiguous and aligned.
Status fill(const Plan& plan, const Placement& to, Filled& filled);

/// The part of fill that is for strings.
Status fill_strings(const Plan& plan, std::byte* out, Filled& filled);

}  // namespace tensorwire::detail::codec
