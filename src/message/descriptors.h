#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/stubs/common.h>

#include "codec/wire/field.h"

// What a descriptor says about the wire, asked in a way that old and new protobuf both answer.
namespace tensorwire::detail::message {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

inline bool must_be_utf8(const FieldDescriptor& field) {
#if GOOGLE_PROTOBUF_VERSION >= 4023000
  return field.requires_utf8_validation();
#else
  return field.type() == FieldDescriptor::TYPE_STRING &&
         field.file()->syntax() == google::protobuf::FileDescriptor::SYNTAX_PROTO3;
#endif
}

/// Whether a number that the field's enum does not list goes to the unknown fields.
inline bool is_closed_enum(const FieldDescriptor& field) {
#if GOOGLE_PROTOBUF_VERSION >= 4023000
  return field.legacy_enum_field_treated_as_closed();
#else
  return field.type() == FieldDescriptor::TYPE_ENUM &&
         field.file()->syntax() != google::protobuf::FileDescriptor::SYNTAX_PROTO3;
#endif
}

/// Whether a parser gives the field this value, rather than set it aside.
inline bool takes_value(const FieldDescriptor& field, std::uint64_t varint) {
  return !is_closed_enum(field) ||
         field.enum_type()->FindValueByNumber(static_cast<int>(varint)) != nullptr;
}

/// Whether there is a type, and its field of this number has this name.
inline bool has_named_field(const Descriptor* type, std::uint32_t number, std::string_view name) {
  const FieldDescriptor* field =
      type == nullptr ? nullptr : type->FindFieldByNumber(static_cast<int>(number));
  return field != nullptr && field->name() == name;
}

/// The wire type of one value of the field.
inline WireType wire_type_of(const FieldDescriptor& field) {
  switch (field.type()) {
    case FieldDescriptor::TYPE_DOUBLE:
    case FieldDescriptor::TYPE_FIXED64:
    case FieldDescriptor::TYPE_SFIXED64: return WireType::fixed64;
    case FieldDescriptor::TYPE_FLOAT:
    case FieldDescriptor::TYPE_FIXED32:
    case FieldDescriptor::TYPE_SFIXED32: return WireType::fixed32;
    case FieldDescriptor::TYPE_STRING:
    case FieldDescriptor::TYPE_BYTES:
    case FieldDescriptor::TYPE_MESSAGE: return WireType::bytes;
    case FieldDescriptor::TYPE_GROUP: return WireType::group;
    default: return WireType::varint;
  }
}

}  // namespace tensorwire::detail::message
