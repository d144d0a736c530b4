#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "codec/wire/field.h"
#include "core/dtype_traits.h"
#include "tensorwire/types/options.h"

// Everything that tells one TensorProto from another. The pipelines read these tables, and never
// ask which dialect they are running.
namespace tensorwire::detail::codec {

/// What protobuf checks inside a message that we otherwise leave alone.
struct NestedRule {
  enum class Kind : std::uint8_t { utf8, message, tensor };

  std::uint32_t number;
  Kind kind;
  std::span<const NestedRule> inner{};
};

enum class Role : std::uint8_t {
  unknown,
  dtype,
  shape,  // a message of dim messages
  dims,   // repeated int64
  name,
  segment,
  external_entry,
  data_location,
  extra,  // known to protobuf, of no concern to us
  // From here on, fields that hold values.
  varints,
  fixed32s,
  fixed64s,
  strings,  // one field for each element
  blob,     // one field for all elements; the last one wins
  opaque,   // one message for each element
};

struct FieldRule {
  const char* name = "";
  Role role = Role::unknown;
  std::uint8_t wire_types = 0;  // a bit for each that the field can have
  std::span<const NestedRule> nested{};

  bool accepts(WireType type) const { return (wire_types >> static_cast<int>(type) & 1) != 0; }
  bool holds_values() const { return role >= Role::varints; }
};

struct TypeRule {
  std::uint8_t number = 0;  // 0 if the dialect has no such type
  DType dtype = DType::float32;
  std::uint8_t field = 0;  // the typed field
};

inline constexpr std::uint32_t field_number_limit = 28;
inline constexpr std::uint32_t type_number_limit = 34;

// The fields of a Role::shape message, and of each dim in it.
inline constexpr std::uint32_t dim_field = 2;
inline constexpr std::uint32_t unknown_rank_field = 3;
inline constexpr std::uint32_t dim_size_field = 1;
inline constexpr std::uint32_t dim_name_field = 2;

struct DialectRules {
  Dialect dialect;
  const char* name;
  std::uint8_t dtype_field;
  std::uint8_t shape_field;
  std::uint8_t raw_field;
  std::uint8_t name_field;     // 0 if there is none
  std::uint8_t padding_field;  // a varint field that can be repeated harmlessly

  /// The values must match the shape. Otherwise the last repeats, none means zeros, and the values
  /// of an empty tensor are ignored.
  bool exact_count;
  /// An empty raw field still hides the typed one.
  bool raw_has_presence;
  bool raw_holds_strings;
  /// 4-bit and 2-bit elements share bytes.
  bool packs_sub_byte;
  /// Bools are int32 values or bytes, and any but 0 is true. Otherwise a byte above 1 is an error.
  bool bools_are_integers;

  std::array<FieldRule, field_number_limit> fields{};
  std::array<TypeRule, type_number_limit> by_number{};
  std::array<TypeRule, dtype_count> by_dtype{};

  const FieldRule& field(std::uint32_t number) const {
    return fields[number < field_number_limit ? number : 0];
  }
  const TypeRule& type_numbered(std::uint32_t number) const {
    return by_number[number < type_number_limit ? number : 0];
  }
  const TypeRule& type_of(DType dtype) const { return by_dtype[static_cast<std::size_t>(dtype)]; }

  /// How many elements one byte, or one typed value, stands for.
  std::size_t elements_per_unit(DType dtype) const {
    const bool packed = packs_sub_byte && traits(dtype).is_sub_byte() && dtype != DType::boolean;
    return packed ? 8U / traits(dtype).bits : 1;
  }

  /// The bits that each varint of `dtype` must fit, or 0 if its field holds no wider value.
  std::uint8_t checked_bits(DType dtype) const {
    // Only uint32 can share a 64-bit field.
    if (dtype == DType::uint32 && type_of(dtype).field == type_of(DType::uint64).field) return 32;
    if (dtype == DType::boolean || traits(dtype).size >= 4) return 0;
    return static_cast<std::uint8_t>(traits(dtype).bits * elements_per_unit(dtype));
  }
};

inline Status check_dialect_has(const DialectRules& rules, DType dtype) {
  if (rules.type_of(dtype).number != 0) return {};
  return fail(ErrorCode::unsupported, 0, "dtype ", dtype, " has no counterpart in ", rules.name);
}

extern const std::array<DialectRules, 3> all_dialects;

inline const DialectRules& rules_of(Dialect dialect) {
  return all_dialects[static_cast<std::size_t>(dialect)];
}

}  // namespace tensorwire::detail::codec
