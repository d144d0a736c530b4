#include "grpc/transport/slices.h"

#include <algorithm>
#include <memory>

#include "grpc/transport/heap.h"

namespace tensorwire::detail::rpc {
namespace {

using SliceOwner = std::shared_ptr<const void>;

grpc::Slice to_slice(Bytes bytes, const SliceOwner& owner) {
  if (bytes.size() < smallest_shared_slice) return {bytes.data(), bytes.size()};
  // gRPC takes a pointer to mutable bytes, but writes only to slices that it allocated.
  return {const_cast<std::byte*>(bytes.data()), bytes.size(),
          [](void* held) { delete static_cast<SliceOwner*>(held); }, new SliceOwner(owner)};
}

}  // namespace

Status ReceivedSlices::open(const grpc::ByteBuffer& buffer, std::size_t most_kept) {
  if (const grpc::Status dumped = buffer.Dump(&slices_); !dumped.ok()) {
    return fail(ErrorCode::malformed, 0,
                "the gRPC buffer holds no message: ", dumped.error_message());
  }
  bytes_.reserve(slices_.size());
  for (const grpc::Slice& slice : slices_) bytes_.push_back(bytes_of(slice));
  keep_heap_for(std::min(buffer.Length(), most_kept));
  return {};
}

grpc::ByteBuffer share_parts(const Parts& parts, const std::shared_ptr<const void>& owner) {
  std::vector<grpc::Slice> slices;
  slices.reserve(parts.slices().size());
  for (const Bytes bytes : parts) slices.push_back(to_slice(bytes, owner));
  return {slices.data(), slices.size()};
}

}  // namespace tensorwire::detail::rpc
