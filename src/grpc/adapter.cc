#include "tensorwire/grpc/adapter.h"

#include <grpcpp/support/slice.h>

#include <memory>
#include <vector>

#include "core/status.h"

namespace tensorwire {
namespace {

using SliceOwner = std::shared_ptr<const void>;

// Below this size a copy is cheaper than an owner, and it pins no tensor.
constexpr std::size_t smallest_shared_slice = 1024;

grpc::Slice to_slice(Bytes bytes, const Parts& parts) {
  if (bytes.size() < smallest_shared_slice) return {bytes.data(), bytes.size()};
  // gRPC takes a pointer to mutable bytes, but writes only to slices that it allocated.
  return {const_cast<std::byte*>(bytes.data()), bytes.size(),
          [](void* owner) { delete static_cast<SliceOwner*>(owner); },
          new SliceOwner(parts.owner())};
}

}  // namespace

Result<void> from_byte_buffer(const grpc::ByteBuffer& buffer, google::protobuf::Message& rest,
                              TensorSet& reused, const DecodeOptions& options) {
  return detail::guarded([&]() -> Result<void> {
    std::vector<grpc::Slice> slices;
    if (const grpc::Status dumped = buffer.Dump(&slices); !dumped.ok()) {
      rest.Clear();
      reused.clear();
      return detail::fail(ErrorCode::malformed, 0,
                          "the gRPC buffer holds no message: ", dumped.error_message());
    }
    std::vector<Bytes> wire;
    wire.reserve(slices.size());
    for (const grpc::Slice& slice : slices) wire.push_back(detail::bytes_of(slice));
    return parse_into(wire, rest, reused, options);
  });
}

Result<grpc::ByteBuffer> to_byte_buffer(const google::protobuf::Message& rest,
                                        const TensorSet& tensors, const EncodeOptions& options) {
  return detail::guarded([&]() -> Result<grpc::ByteBuffer> {
    auto parts = serialize_parts(rest, tensors, options);
    TW_TRY(parts);
    std::vector<grpc::Slice> slices;
    slices.reserve(parts->slices().size());
    for (const Bytes bytes : *parts) slices.push_back(to_slice(bytes, *parts));
    return grpc::ByteBuffer(slices.data(), slices.size());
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
