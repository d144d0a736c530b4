#include "grpc/transport/outgoing.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/text.h"
#include "grpc/transport/slices.h"

namespace tensorwire::detail::rpc {

Status Outgoing::grow(std::size_t size) {
  size_ = saturating_add(size_, size);
  TW_TRY(check_message_size(size_));
  // A tiny message has no shared slice to hold the charge, and is not worth a lock.
  if (!reservation_ || size_ < smallest_shared_slice) return {};
  return reservation_->grow(size_ - reservation_->size());
}

Status Outgoing::add(std::string_view fields) {
  TW_TRY(grow(fields.size()));
  std::ranges::copy(bytes_of(fields), parts_.extend(fields.size()));
  return {};
}

grpc::ByteBuffer Outgoing::finish() && {
  const Parts parts = std::move(parts_).finish();
  if (!reservation_ || reservation_->size() == 0) return share_parts(parts, parts.owner());
  // A pair is destroyed from the back, so the memory is free by the time that it is refunded.
  return share_parts(
      parts, std::make_shared<std::pair<Reservation, Parts>>(std::move(*reservation_), parts));
}

void append_packed_field(std::string& out, std::uint32_t number,
                         std::span<const std::int64_t> values) {
  if (values.empty()) return;
  std::size_t size = 0;
  for (const std::int64_t value : values) size += varint_size(static_cast<std::uint64_t>(value));
  append_tag_and_varint(out, number, WireType::bytes, size);
  out.resize(out.size() + size);
  auto* at = reinterpret_cast<std::byte*>(out.data() + out.size() - size);
  for (const std::int64_t value : values) at = put_varint(at, static_cast<std::uint64_t>(value));
}

Status check_text(std::string_view what, std::string_view text) {
  if (is_utf8(text)) return {};
  return fail(ErrorCode::malformed, 0, what, " \"", printable(text), "\" is not UTF-8");
}

Status append_text(std::string& out, std::uint32_t number, std::string_view what,
                   std::string_view text) {
  TW_TRY(check_text(what, text));
  append_bytes_field(out, number, text);
  return {};
}

}  // namespace tensorwire::detail::rpc
