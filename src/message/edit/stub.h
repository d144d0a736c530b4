#pragma once

#include <string>

#include "codec/tensor_proto/decode/plan.h"
#include "codec/tensor_proto/encode/tensor_writer.h"

// A stub is a tensor message with its dtype, shape and extras, and no values.
namespace tensorwire::detail::message {

/// Appends the fields that a stub keeps of one piece of a tensor.
Status append_without_values(const WireTensor& wire, const Reader& piece, std::string& stub);

/// What a tensor message keeps when it gets new values.
struct KeptFields {
  std::optional<std::string> shape;
  std::string before;
  std::string after;

  Extras extras() const { return {shape, before, after}; }
};

/// `scan` and `shape` are of `old`. Dimensions keep their names if the rank stays the same.
/// A shape that `old` leaves out stays out only if `as_parsed`.
Result<KeptFields> fields_to_keep(const WireTensor& old, const Scan& scan, const Shape& shape,
                                  const ValueWriter& payload, bool as_parsed);

}  // namespace tensorwire::detail::message
