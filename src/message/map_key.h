#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "codec/wire/field.h"
#include "message/descriptors.h"

namespace tensorwire::detail::message {

/// The key of a map entry. A missing one is zero or empty.
struct MapKey {
  Reader value;  // the field's, as it is on the wire

  bool is_text(const FieldDescriptor& type) const {
    return type.type() == FieldDescriptor::TYPE_STRING;
  }

  /// The text where it lies, if the key is text and no slice's end cuts it.
  std::optional<std::string_view> whole_text(const FieldDescriptor& type) const {
    const Bytes bytes = value.buffered();
    if (bytes.size() != value.size() || !is_text(type)) return std::nullopt;
    return std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  /// The text, or the number in decimal, or true or false. Equal keys give equal strings.
  std::string to_string(const FieldDescriptor& type) const;

  /// Appends the key in brackets, as a path has it.
  void append_to(std::string& path, const FieldDescriptor& type) const;
};

/// The key field of an entry whose key a path spells as `text`; nothing if that is no key of the
/// type, in the one spelling that paths have.
std::optional<std::string> key_as_field(const FieldDescriptor& type, const std::string& text,
                                        bool quoted);

}  // namespace tensorwire::detail::message
