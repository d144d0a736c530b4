#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <span>
#include <vector>

#include "core/status.h"
#include "tensorwire/parts.h"

// gRPC's slices to and from ours.
namespace tensorwire::detail {

/// The bytes of a received buffer, which this keeps alive.
class ReceivedSlices {
 public:
  Status open(const grpc::ByteBuffer& buffer);

  std::span<const Bytes> bytes() const { return bytes_; }

 private:
  std::vector<grpc::Slice> slices_;
  std::vector<Bytes> bytes_;
};

/// Copies the small parts. The slices of the others hold their owner.
grpc::ByteBuffer share_parts(const Parts& parts);

}  // namespace tensorwire::detail
