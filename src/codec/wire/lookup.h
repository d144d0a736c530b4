#pragma once

// Looking fields up in a message that has been found sound, and whose pieces each lie in one slice.
// Nothing here can fail: what cannot be read is taken as absent.

#include <initializer_list>
#include <string_view>
#include <vector>

#include "codec/wire/map_entry.h"
#include "codec/wire/pieces.h"
#include "core/text.h"

namespace tensorwire::detail::codec {

/// Such a message, whole or in pieces. It borrows them.
struct SoundMessage : Pieces {
  SoundMessage(const Reader& whole) : Pieces(&whole, 1) {}
  SoundMessage(const std::vector<Reader>& pieces) : Pieces(pieces.data(), pieces.size()) {}
  SoundMessage(const Pieces& pieces) : Pieces(pieces) {}
};

/// The numbers of the fields that lead from one message to the next, and last, of the field sought.
using FieldNumbers = std::initializer_list<std::uint32_t>;

/// Calls `use(field)` for each field that the numbers lead to.
template <class Use>
void for_each_at(const SoundMessage& message, std::span<const std::uint32_t> numbers,
                 const Use& use) {
  for (Reader in : message) {
    for (Field field; !in.empty() && read_field(in, field, depth_allowed({}));) {
      if (field.number != numbers.front()) continue;
      if (numbers.size() == 1) {
        use(field);
      } else if (field.type == WireType::bytes) {
        for_each_at(field.value, numbers.subspan(1), use);
      }
    }
  }
}

inline std::string_view text_of(const Reader& value) { return as_chars(value.buffered()); }

/// Calls `use(value)` for each value of a length-delimited field.
template <class Use>
void for_each_value_at(const SoundMessage& message, FieldNumbers numbers, const Use& use) {
  for_each_at(message, numbers, [&](const Field& field) {
    if (field.type == WireType::bytes) use(field.value);
  });
}

/// The same values as a list. An empty one takes sixteen times its size on the wire, so code that
/// only opens a file goes through them one at a time.
inline std::vector<Reader> values_at(const SoundMessage& message, FieldNumbers numbers) {
  std::vector<Reader> values;
  for_each_value_at(message, numbers, [&](const Reader& value) { values.push_back(value); });
  return values;
}

inline std::vector<std::string_view> texts_at(const SoundMessage& message, FieldNumbers numbers) {
  std::vector<std::string_view> texts;
  for_each_value_at(message, numbers,
                    [&](const Reader& value) { texts.push_back(text_of(value)); });
  return texts;
}

/// The value of a singular string field. Protobuf takes the last.
inline std::string_view text_at(const SoundMessage& message, FieldNumbers numbers) {
  std::string_view last;
  for_each_value_at(message, numbers, [&](const Reader& value) { last = text_of(value); });
  return last;
}

/// Likewise for a varint field.
inline std::uint64_t varint_at(const SoundMessage& message, FieldNumbers numbers) {
  std::uint64_t last = 0;
  for_each_at(message, numbers, [&](const Field& field) {
    if (field.type == WireType::varint) last = field.varint;
  });
  return last;
}

/// Calls `use(number)` for each value of a repeated varint field, packed or not.
template <class Use>
void for_each_varint_at(const SoundMessage& message, FieldNumbers numbers, const Use& use) {
  for_each_at(message, numbers, [&](const Field& field) {
    if (field.type != WireType::varint && field.type != WireType::bytes) return;
    Reader list = field.value;
    for (std::uint64_t number = 0; list.read_varint(number);) use(number);
  });
}

/// The values of the last entry that has this key, in a map whose keys are text.
inline std::vector<Reader> map_values_at(const SoundMessage& message, FieldNumbers numbers,
                                         std::string_view key) {
  std::vector<Reader> values;
  for_each_value_at(message, numbers, [&](const Reader& entry) {
    if (text_at(entry, {map_key_field}) == key) values = values_at(entry, {map_value_field});
  });
  return values;
}

}  // namespace tensorwire::detail::codec
