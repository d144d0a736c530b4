#include "codec/wire/reader.h"

#include <algorithm>

#include "core/memory.h"

namespace tensorwire::detail::codec {

Status Reader::open_slices(std::span<const Bytes> slices) {
  *this = Reader{};
  std::size_t size = 0;
  for (const Bytes slice : slices) size = saturating_add(size, slice.size());
  if (size > max_message_size) {
    return fail(ErrorCode::limit_exceeded, 0,
                "expected less than 2 GiB, the most that a protobuf message holds, found ", size,
                " bytes");
  }
  next_ = slices.data();
  later_ = end_offset_ = static_cast<std::uint32_t>(size);
  return {};
}

void Reader::copy_to(std::byte* out) const {
  for_each_piece([&](Bytes piece) { out = std::copy(piece.begin(), piece.end(), out); });
}

void Reader::append_to(std::string& text) const {
  for_each_piece(
      [&](Bytes piece) { text.append(reinterpret_cast<const char*>(piece.data()), piece.size()); });
}

std::string Reader::to_string() const {
  std::string text;
  append_to(text);
  return text;
}

}  // namespace tensorwire::detail::codec
