#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include "tensorwire/message.h"

// Any message and its tensors to and from grpc::ByteBuffer, which generic stubs and raw methods
// carry.
namespace tensorwire {

/// As parse_into, straight from the buffer's slices. Nothing of the buffer is kept. A fault in the
/// buffer counts as a request's, which to_status explains.
TENSORWIRE_API Result<void> from_byte_buffer(const grpc::ByteBuffer& buffer,
                                             google::protobuf::Message& rest, TensorSet& reused,
                                             const DecodeOptions& options = {});

/// As serialize, but large payloads are not copied: their slices hold the tensors' owners, for as
/// long as gRPC keeps them, which can be past the end of a call. The buffer can be sent many times.
TENSORWIRE_API Result<grpc::ByteBuffer> to_byte_buffer(const google::protobuf::Message& rest,
                                                       const TensorSet& tensors,
                                                       const EncodeOptions& options = {});

/// What to answer a client. A fault in its request (see Error::whose) is INVALID_ARGUMENT with the
/// cause, or RESOURCE_EXHAUSTED for `out_of_memory`. Any other error is INTERNAL with no detail,
/// and its message goes to standard error.
TENSORWIRE_API grpc::Status to_status(const Error& error);

}  // namespace tensorwire
