#pragma once

#include <cstddef>
#include <cstdint>

#include "core/dtype_traits.h"
#include "core/memory.h"

namespace tensorwire::detail::codec {

/// What a stored bool may be.
enum class BoolRule : std::uint8_t {
  strict,   // 0 or 1; any other is an error
  nonzero,  // any but 0 is true
  clean,    // a kernel has made it 0 or 1 already
};

/// How elements are stored. A unit is what one raw value, or one decoded varint, takes.
struct Coding {
  DType dtype = DType::float32;
  std::uint8_t unit_size = traits(dtype).size;  // 4 for bools that are stored as int32
  std::uint8_t per_unit = 1;                    // 2 or 4 where sub-byte elements share bytes
  BoolRule bools = BoolRule::strict;
  bool big_endian = false;
  bool zigzag = false;  // for int32 and int64

  /// Whether the units are the elements, with nothing to check or change.
  bool is_final() const {
    if (big_endian || zigzag) return false;
    return !traits(dtype).is_sub_byte() || (dtype == DType::boolean && bools == BoolRule::clean);
  }

  std::size_t unit_count(std::size_t elements) const {
    return per_unit == 1 ? elements : (elements + per_unit - 1) / per_unit;
  }
  std::size_t byte_size(std::size_t elements) const {
    return saturating_multiply(unit_count(elements), unit_size);
  }
};

/// Where stored values lie, for errors.
struct Whereabouts {
  std::size_t offset = 0;         // of what holds them
  std::size_t first_value = 0;    // the offset of the first
  const char* name = "the data";  // of what holds them
};

}  // namespace tensorwire::detail::codec
