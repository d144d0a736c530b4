#include "message/map_key.h"

#include "message/path.h"

namespace tensorwire::detail {
namespace {

std::int64_t from_zigzag(std::uint64_t bits) {
  return static_cast<std::int64_t>(bits >> 1 ^ (0 - (bits & 1)));
}

}  // namespace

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

}  // namespace tensorwire::detail
