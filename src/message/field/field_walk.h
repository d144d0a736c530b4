#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "codec/wire/pieces.h"
#include "message/field/field_path.h"
#include "tensorwire/types/shape.h"

namespace tensorwire::detail::message {

/// Takes the values that a walk finds, row by row.
class RowVisitor {
 public:
  /// A packed run, or one value. The walk has checked the size of a run of fixed-width values.
  virtual Status add(const Reader& run) = 0;

  /// Returns how many values the row had.
  virtual std::size_t end_row() = 0;

 protected:
  ~RowVisitor() = default;
};

/// Follows a path as protobuf's parse would, and returns the shape of what lies at its end. Errors
/// name the place.
Result<Shape> walk_field(const Reader& message, const FieldPath& path, int depth_left,
                         RowVisitor& visitor);

}  // namespace tensorwire::detail::message
