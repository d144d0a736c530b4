#include "codec/wire/field.h"

#include "core/text.h"

namespace tensorwire::detail::codec {
namespace {

Status read_varint(Reader& in, std::uint64_t& value, int max_size, const char* what) {
  const Reader start = in;
  if (!in.read_varint(value, max_size)) return bad_varint(start, max_size, what);
  return {};
}

Status read_tag(Reader& in, Field& field) {
  field.offset = static_cast<std::uint32_t>(in.offset());
  std::uint64_t tag = 0;
  TW_TRY(read_varint(in, tag, max_varint32_size, "a tag"));
  field.number = static_cast<std::uint32_t>(tag) >> 3;
  field.type = static_cast<WireType>(tag & 7);
  if (field.number == 0) {
    return fail(ErrorCode::malformed, field.offset, "expected a field number, found 0");
  }
  if (field.type > WireType::fixed32) {
    return fail(ErrorCode::malformed, field.offset, "expected a wire type from 0 to 5, found ",
                tag & 7);
  }
  return {};
}

Status take_value(Reader& in, Field& field, std::uint64_t size) {
  if (size > in.size()) {
    return fail(ErrorCode::malformed, field.offset, "expected ", size, " bytes in field ",
                field.number, ", found the end of the message after ", in.size());
  }
  field.value = in.take(size);
  return {};
}

Status read_value(Reader& in, Field& field, int depth_left);

Status read_group(Reader& in, Field& group, int depth_left) {
  if (depth_left < 0) return too_deep(group.offset);
  const Reader start = in;
  while (!in.empty()) {
    Field field;
    TW_TRY(read_tag(in, field));
    if (field.is(group.number, WireType::end_group)) {
      group.value = start.first(field.offset - start.offset());
      return {};
    }
    TW_TRY(read_value(in, field, depth_left));
  }
  return fail(ErrorCode::malformed, group.offset, "expected the end tag of group ", group.number,
              ", found the end of the message");
}

Status read_value(Reader& in, Field& field, int depth_left) {
  field.varint = 0;
  switch (field.type) {
    case WireType::varint: {
      const Reader start = in;
      TW_TRY(read_varint(in, field.varint, max_varint_size, "a varint"));
      field.value = start.first(in.offset() - start.offset());
      return {};
    }
    case WireType::bytes:
      TW_TRY(read_varint(in, field.varint, max_varint32_size, "a length"));
      return take_value(in, field, field.varint);
    case WireType::fixed32: return take_value(in, field, 4);
    case WireType::fixed64: return take_value(in, field, 8);
    case WireType::group: return read_group(in, field, depth_left - 1);
    case WireType::end_group: break;
  }
  return fail(ErrorCode::malformed, field.offset, "expected a field, found an end tag for group ",
              field.number, ", which is not open");
}

}  // namespace

const char* name_of(WireType type) {
  constexpr const char* names[] = {"varint", "fixed64",   "length-delimited",
                                   "group",  "end group", "fixed32"};
  return names[static_cast<std::size_t>(type)];
}

Error too_deep(std::size_t offset) {
  return fail(ErrorCode::limit_exceeded, offset, "messages and groups nest deeper than ",
              Option::max_depth, " allows");
}

Error bad_varint(const Reader& at, int max_size, const char* what) {
  if (at.size() < static_cast<std::size_t>(max_size)) {
    return fail(ErrorCode::malformed, at.offset(), "expected ", what,
                ", found the end of the data before its last byte");
  }
  return fail(ErrorCode::malformed, at.offset(), "expected ", what, " of at most ", max_size,
              " bytes, found a longer one");
}

Status read_utf8(const Field& field, std::string& text) {
  text.clear();
  field.value.append_to(text);
  if (is_utf8(text)) return {};
  return fail(ErrorCode::malformed, field.offset, "expected UTF-8 in string field ", field.number,
              ", found \"", printable(text), "\"");
}

Status check_utf8(Field field) {
  std::string text;
  return read_utf8(field, text);
}

Status read_any_field(Reader& in, Field& field, int depth_left) {
  TW_TRY(read_tag(in, field));
  return read_value(in, field, depth_left);
}

}  // namespace tensorwire::detail::codec
