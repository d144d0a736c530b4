#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>
#include <grpcpp/support/status.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "codec/wire/reader.h"
#include "core/status.h"
#include "tensorwire/types/parts.h"

// gRPC's slices and statuses, to and from ours.
namespace tensorwire::detail::rpc {

/// The bytes of a received buffer, which this keeps alive.
class ReceivedSlices {
 public:
  /// The heap is made to keep the pages of messages of up to `most_kept` bytes.
  Status open(const grpc::ByteBuffer& buffer, std::size_t most_kept = SIZE_MAX);

  std::span<const grpc::Slice> slices() const { return slices_; }
  std::span<const Bytes> bytes() const { return bytes_; }

 private:
  std::vector<grpc::Slice> slices_;
  std::vector<Bytes> bytes_;
};

/// Calls `use(message)`, which takes a Reader and returns a Status.
template <class Use>
Status with_message(const grpc::ByteBuffer& buffer, Use use) {
  return guarded([&]() -> Status {
    ReceivedSlices slices;
    TW_TRY(slices.open(buffer, 0));
    Reader message;
    TW_TRY(message.open(slices.bytes()));
    return use(message);
  });
}

/// Explains an error to whoever made the request.
inline grpc::Status refusal(const Error& error) {
  return {error.code == ErrorCode::out_of_memory ? grpc::StatusCode::RESOURCE_EXHAUSTED
                                                 : grpc::StatusCode::INVALID_ARGUMENT,
          error.message};
}

inline Error of_request(Error error) {
  error.whose = Whose::request;
  return error;
}

inline grpc::ByteBuffer copy_of(const std::string& message) {
  const grpc::Slice slice(message);
  return {&slice, 1};
}

/// Below this size a copy is cheaper than an owner, and it pins no tensor.
inline constexpr std::size_t smallest_shared_slice = 1024;

/// Copies the small parts. The slices of the others hold `owner`, which must keep `parts` alive.
grpc::ByteBuffer share_parts(const Parts& parts, const std::shared_ptr<const void>& owner);

}  // namespace tensorwire::detail::rpc
