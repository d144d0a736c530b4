#include "codec/tensor_proto/encode/string_writer.h"

#include <cstring>

#include "codec/wire/writer.h"
#include "core/tensor_access.h"

namespace tensorwire::detail::codec {

std::size_t strings_without_tail(const TensorView& tensor) {
  if (tensor.bytes().empty()) return 0;
  const Strings strings = *tensor.strings();
  std::size_t count = strings.size();
  while (count > 1 && strings[count - 2] == strings.back()) --count;
  return count;
}

std::size_t strings_size(const TensorView& tensor, std::size_t count, std::uint32_t field) {
  const std::size_t* const offsets = TensorAccess::offsets(tensor);
  std::size_t size = offsets[count] - offsets[0] + count * (field == 0 ? 1 : 1 + tag_size(field));
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t length = offsets[i + 1] - offsets[i];
    if (length >= 0x80) size += varint_size(length) - 1;
  }
  return size;
}

void write_strings(const TensorView& tensor, std::size_t count, std::uint32_t field,
                   std::size_t size, WireOutput& out, const std::shared_ptr<const void>& owner) {
  const std::size_t* const offsets = TensorAccess::offsets(tensor);
  const Bytes chars = tensor.bytes().first(offsets[count] - offsets[0]);
  if (field == 0) {
    std::byte* at = out.extend(size - chars.size());
    for (std::size_t i = 0; i < count; ++i) at = put_varint(at, offsets[i + 1] - offsets[i]);
    out.append(chars, owner);
    return;
  }

  constexpr std::size_t step = 48;
  const auto tag = static_cast<std::byte>(field << 3 | static_cast<unsigned>(WireType::bytes));
  const std::size_t first_offset = offsets[0];
  std::byte* at = out.extend(size);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t start = offsets[i] - first_offset;
    const std::size_t length = offsets[i + 1] - offsets[i];
    // A copy of fixed size is faster, and the strings that follow overwrite its excess.
    if (length <= step && chars.size() - start >= step) {
      *at++ = tag;
      *at++ = static_cast<std::byte>(length);
      std::memcpy(at, chars.data() + start, step);
    } else {
      at = put_field_start(at, field, length);
      std::memcpy(at, chars.data() + start, length);
    }
    at += length;
  }
}

}  // namespace tensorwire::detail::codec
