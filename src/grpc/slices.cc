#include "slices.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <memory>

namespace tensorwire::detail {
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

// gRPC reads into small blocks from malloc. glibc gives their pages back after each message, and
// faulting them in again costs more than our copy. It stops once the process has freed one block of
// the message's size, as protobuf's parse would. Unlike mallopt, this overrides no user's setting.
void keep_heap_for([[maybe_unused]] std::size_t message_size) {
#ifdef __GLIBC__
  constexpr std::size_t kept_by_default = std::size_t{128} << 10;
  constexpr std::size_t largest_that_counts = std::size_t{31} << 20;
  static std::atomic<std::size_t> largest_freed = kept_by_default;

  // Only once for a size: from then on the block would come from the heap, and make it shrink.
  const std::size_t size = std::min(std::bit_ceil(message_size), largest_that_counts);
  std::size_t freed = largest_freed.load();
  if (size <= freed || !largest_freed.compare_exchange_strong(freed, size)) return;
  void* volatile block = std::malloc(size);  // or the compiler would drop the pair
  std::free(block);
#endif
}

}  // namespace

Status ReceivedSlices::open(const grpc::ByteBuffer& buffer) {
  if (const grpc::Status dumped = buffer.Dump(&slices_); !dumped.ok()) {
    return fail(ErrorCode::malformed, 0,
                "the gRPC buffer holds no message: ", dumped.error_message());
  }
  bytes_.reserve(slices_.size());
  for (const grpc::Slice& slice : slices_) bytes_.push_back(bytes_of(slice));
  keep_heap_for(buffer.Length());
  return {};
}

grpc::ByteBuffer share_parts(const Parts& parts) {
  std::vector<grpc::Slice> slices;
  slices.reserve(parts.slices().size());
  for (const Bytes bytes : parts) slices.push_back(to_slice(bytes, parts));
  return {slices.data(), slices.size()};
}

}  // namespace tensorwire::detail
