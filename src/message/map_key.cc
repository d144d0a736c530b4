#include "message/map_key.h"

#include <array>
#include <charconv>

#include "codec/wire/map_entry.h"
#include "core/text.h"
#include "message/path.h"
#include "message/wire_numbers.h"

namespace tensorwire::detail::message {

std::string MapKey::to_string(const FieldDescriptor& type) const {
  if (is_text(type)) return value.to_string();
  std::uint64_t bits = 0;
  if (wire_type_of(type) == WireType::varint) {
    Reader(value).read_varint(bits);
  } else {
    value.copy_to(reinterpret_cast<std::byte*>(&bits));
  }
  const auto low = static_cast<std::uint32_t>(bits);
  if (type.type() == FieldDescriptor::TYPE_SINT32) return std::to_string(from_zigzag(low));
  if (type.type() == FieldDescriptor::TYPE_SINT64) return std::to_string(from_zigzag(bits));
  switch (type.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL: return bits != 0 ? "true" : "false";
    case FieldDescriptor::CPPTYPE_INT32: return std::to_string(static_cast<std::int32_t>(low));
    case FieldDescriptor::CPPTYPE_UINT32: return std::to_string(low);
    case FieldDescriptor::CPPTYPE_INT64: return std::to_string(static_cast<std::int64_t>(bits));
    default: return std::to_string(bits);
  }
}

void MapKey::append_to(std::string& path, const FieldDescriptor& type) const {
  path += '[';
  if (const auto text = whole_text(type)) {
    append_quoted(path, *text);
  } else if (is_text(type)) {
    append_quoted(path, to_string(type));
  } else {
    path += to_string(type);
  }
  path += ']';
}

std::optional<std::string> key_as_field(const FieldDescriptor& type, const std::string& text,
                                        bool quoted) {
  if (quoted != (type.type() == FieldDescriptor::TYPE_STRING)) return std::nullopt;
  std::string field;
  if (quoted) {
    append_bytes_field(field, map_key_field, text);
    return !must_be_utf8(type) || is_utf8(text) ? std::optional(field) : std::nullopt;
  }

  // Whatever is not such a key reads back as other text.
  std::uint64_t bits = text == "true" ? 1 : 0;
  const bool negative = text.starts_with('-');
  std::from_chars(text.data() + (negative ? 1 : 0), text.data() + text.size(), bits);
  if (negative) bits = 0 - bits;
  if (type.type() == FieldDescriptor::TYPE_SINT32 || type.type() == FieldDescriptor::TYPE_SINT64) {
    bits = to_zigzag(static_cast<std::int64_t>(bits));
  }
  std::array<std::byte, 1 + max_varint_size> bytes{};
  std::byte* const value = put_tag(bytes.data(), map_key_field, wire_type_of(type));
  std::byte* const end = put_number(value, wire_type_of(type), bits);
  if (MapKey{Reader(Bytes(value, end))}.to_string(type) != text) return std::nullopt;
  return std::string(as_chars(Bytes(bytes.data(), end)));
}

}  // namespace tensorwire::detail::message
