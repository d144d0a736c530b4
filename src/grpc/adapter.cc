#include "tensorwire/grpc/adapter.h"

#include "core/status.h"
#include "grpc/transport/slices.h"

namespace tensorwire {

using namespace detail::rpc;

Result<void> from_byte_buffer(const grpc::ByteBuffer& buffer, google::protobuf::Message& rest,
                              TensorSet& reused, const DecodeOptions& options) {
  return guarded([&]() -> Result<void> {
    ReceivedSlices received;
    if (auto opened = received.open(buffer); !opened) {
      rest.Clear();
      reused.clear();
      return opened;
    }
    return parse_into(received.bytes(), rest, reused, options);
  });
}

Result<grpc::ByteBuffer> to_byte_buffer(const google::protobuf::Message& rest,
                                        const TensorSet& tensors, const EncodeOptions& options) {
  return guarded([&]() -> Result<grpc::ByteBuffer> {
    auto parts = serialize_parts(rest, tensors, options);
    TW_TRY(parts);
    return share_parts(*parts, parts->owner());
  });
}

grpc::Status to_status(const Error& error) {
  switch (error.code) {
    case ErrorCode::out_of_memory: return {grpc::StatusCode::RESOURCE_EXHAUSTED, error.message};
    case ErrorCode::buffer_too_small:
    case ErrorCode::io: return {grpc::StatusCode::INTERNAL, error.message};
    default: return {grpc::StatusCode::INVALID_ARGUMENT, error.message};
  }
}

}  // namespace tensorwire
