#pragma once

#include "codec/tensor_proto/decode/plan.h"
#include "codec/unread/unread_tensor.h"

namespace tensorwire::detail::codec {

/// A TensorProto that has been scanned and checked once, and can then be read as any dtype. It
/// borrows what its plan borrows.
class ProtoTensor : public UnreadTensor {
 public:
  ProtoTensor(const WireTensor& wire, const DecodeOptions& options) : plan(wire, options) {}

  /// Before the tensor is used, describe() and check() must have succeeded on this.
  Plan plan;

  const Shape& shape() const override { return plan.shape; }
  Result<Cost> cost(DType dtype) const override;
  std::size_t exact_fill(const Cost& cost, DType dtype) const override;
  Status fill(const Reading& reading, const Placement& to, Filled& filled) const override;
  Result<SharedTensor> map(const Reading& reading) const override;
};

}  // namespace tensorwire::detail::codec
