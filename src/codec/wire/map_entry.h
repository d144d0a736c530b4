#pragma once

#include "codec/wire/field.h"

namespace tensorwire::detail::codec {

inline constexpr std::uint32_t map_key_field = 1;
inline constexpr std::uint32_t map_value_field = 2;

/// Reads one entry of a map whose values have a length, by protobuf's rules: the key and the value
/// come in any order and any number of times, and either may be missing.
///
/// `on_key(field)` is called for each key, of which the last counts and none means zero or empty.
/// `on_value(piece)` is called at least once, with a Reader: the pieces of a message merge, of a
/// string the last counts, and a missing value is one empty piece. Both return a Status.
template <class OnKey, class OnValue>
[[gnu::always_inline]] inline Status read_map_entry(const Reader& entry, WireType key_type,
                                                    int depth_left, OnKey on_key,
                                                    OnValue on_value) {
  bool has_value = false;
  TW_TRY(for_each_field(entry, depth_left, [&](const Field& field) -> Status {
    if (field.is(map_key_field, key_type)) return on_key(field);
    if (!field.is(map_value_field, WireType::bytes)) return {};
    has_value = true;
    return on_value(field.value);
  }));
  return has_value ? Status() : on_value(entry.first(0));
}

}  // namespace tensorwire::detail::codec
