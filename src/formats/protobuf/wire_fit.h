#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "formats/protobuf/schemas.h"

namespace tensorwire::detail::formats {

/// How well some bytes fit a message type. Protobuf itself accepts almost any message as any type.
struct WireFit {
  /// The distinct fields that have the type's numbers and wire types.
  std::size_t fields = 0;
  /// The distinct fields that no writer of the type would leave: unknown, of another wire type,
  /// singular but given twice, or strings that are not text.
  std::size_t oddities = 0;
  /// It has one of a known type's marks, or for another type, any field.
  bool marked = false;
  /// The type is a tensor, and the decoder accepts or refuses it.
  bool valid_tensor = false;
  bool invalid_tensor = false;
  /// What stopped the reading, and where; empty if nothing did.
  std::string damage;
  std::size_t damage_offset = 0;
  bool truncated = false;

  std::size_t faults() const { return oddities + (invalid_tensor ? 1 : 0); }
  bool is_perfect() const { return marked && damage.empty() && faults() == 0; }

  /// Allows for damage, and for the few fields that a newer writer adds. But a poor fit is no fit:
  /// to be blamed as a bad message of a type, a file has to look much like one.
  bool is_plausible() const {
    if (!marked || valid_tensor) return marked;
    if (!damage.empty()) return fields >= 3 + 3 * oddities;
    return invalid_tensor ? fields >= 2 && 4 * oddities <= fields : 3 * oddities <= fields;
  }
};

/// Where only a perfect fit is of use, the reading can stop at the first oddity.
enum class FitWanted : bool { any, perfect };

/// Reads tags and strings, and skips all other values. `wire` must be less than 2 GiB.
WireFit measure_fit(std::string_view wire, const MessageType& type,
                    FitWanted wanted = FitWanted::any);

}  // namespace tensorwire::detail::formats
