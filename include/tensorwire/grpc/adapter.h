#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include "tensorwire/message.h"

// Any message and its tensors to and from grpc::ByteBuffer, which generic stubs and raw methods
// carry.
namespace tensorwire {

/// As parse_into, straight from the buffer's slices. Nothing of the buffer is kept.
TENSORWIRE_API Result<void> from_byte_buffer(const grpc::ByteBuffer& buffer,
                                             google::protobuf::Message& rest, TensorSet& reused,
                                             const DecodeOptions& options = {});

/// As serialize, but large payloads are not copied: their slices hold the tensors' owners, for as
/// long as gRPC keeps them, which can be past the end of a call. The buffer can be sent many times.
TENSORWIRE_API Result<grpc::ByteBuffer> to_byte_buffer(const google::protobuf::Message& rest,
                                                       const TensorSet& tensors,
                                                       const EncodeOptions& options = {});

/// What to answer a caller whose request caused `error`: INVALID_ARGUMENT, except that
/// `out_of_memory` is RESOURCE_EXHAUSTED, and `io` and `buffer_too_small` are INTERNAL.
TENSORWIRE_API grpc::Status to_status(const Error& error);

}  // namespace tensorwire
