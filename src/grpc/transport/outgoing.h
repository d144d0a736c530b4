#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "codec/wire/wire_output.h"
#include "grpc/transport/call_memory.h"

namespace tensorwire::detail::rpc {

/// A message that is being written, whose large payloads are shared instead of copied.
class Outgoing {
 public:
  Outgoing() = default;
  /// The message is charged to `reservation` until gRPC has sent it.
  explicit Outgoing(Reservation reservation) : reservation_(std::move(reservation)) {}

  /// Allows `size` more bytes, which the caller then writes to out().
  Status grow(std::size_t size);
  WireOutput& out() { return parts_; }
  std::size_t size() const { return size_; }

  /// Adds fields that are serialized already.
  Status add(std::string_view fields);

  grpc::ByteBuffer finish() &&;

 private:
  PartsBuilder parts_{PartsBuilder::worth_a_slice};
  std::size_t size_ = 0;
  std::optional<Reservation> reservation_;
};

/// Adds a string field. Protobuf would send one that is not UTF-8, and the peer would then refuse
/// the message with no cause.
Status append_text(std::string& out, std::uint32_t number, std::string_view what,
                   std::string_view text);

/// Likewise for a singular field, which is left out when it is empty.
inline Status append_text_if_any(std::string& out, std::uint32_t number, std::string_view what,
                                 std::string_view text) {
  return text.empty() ? Status() : append_text(out, number, what, text);
}

Status check_text(std::string_view what, std::string_view text);

/// Adds a short list of numbers, unless it is empty.
void append_packed_field(std::string& out, std::uint32_t number,
                         std::span<const std::int64_t> values);

}  // namespace tensorwire::detail::rpc
