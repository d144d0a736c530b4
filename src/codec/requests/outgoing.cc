#include "codec/requests/outgoing.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "codec/tensor_proto/encode/tensor_writer.h"
#include "codec/wire/writer.h"
#include "core/text.h"

namespace tensorwire {
namespace detail::codec {

Status Outgoing::grow(std::size_t size) {
  size_ = saturating_add(size_, size);
  TW_TRY(check_message_size(size_));
  return allow_ ? allow_(size_) : Status();
}

Status Outgoing::add(std::string_view fields) {
  TW_TRY(grow(fields.size()));
  std::ranges::copy(bytes_of(fields), parts_.extend(fields.size()));
  return {};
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

}  // namespace detail::codec

using namespace detail::codec;

template <class M>
Result<Parts> detail::write_serving(const M& message, const EncodeOptions& options) {
  return guarded([&]() -> Result<Parts> {
    Outgoing out;
    TW_TRY(write_message(message, options, out));
    return std::move(out).finish();
  });
}

Result<std::string> detail::joined_parts(const Result<Parts>& parts) {
  return guarded([&]() -> Result<std::string> {
    TW_TRY(parts);
    StringOutput out(parts->byte_size());
    for (const Bytes part : *parts) out.append(part, nullptr);
    return std::move(out).finish();
  });
}

template Result<Parts> detail::write_serving(const PredictRequest&, const EncodeOptions&);
template Result<Parts> detail::write_serving(const PredictResponse&, const EncodeOptions&);
template Result<Parts> detail::write_serving(const InferRequest&, const EncodeOptions&);
template Result<Parts> detail::write_serving(const InferResponse&, const EncodeOptions&);

}  // namespace tensorwire
