#pragma once

#include <string>

#include "codec/tensor_proto/decode/plan.h"
#include "codec/tensor_proto/encode/tensor_writer.h"

// A stub is a tensor message with its dtype, shape and extras, and a mark in place of its values.
// The mark says which tensor the stub stands for, and makes every reader refuse the message:
//
//  - TensorFlow reads missing values as zeros, so there it is a `tensor_content` of a wrong size.
//  - ONNX's checker passes raw bytes of any size but not missing values, and its readers refuse a
//    part of a tensor. So there it is a `segment`.
namespace tensorwire::detail::message {

struct Mark {
  std::uint64_t parse_id;  // 48 bits that tell one call of parse from all others
  std::uint32_t number;    // of the tensor, among those of that call
};

std::uint64_t new_parse_id();

/// The most that append_mark adds.
inline constexpr std::size_t largest_mark = 22;

/// Whether the stub of a checked tensor keeps this field of it.
bool stub_keeps(const Plan& plan, const Field& field);

/// Ends the stub of a checked tensor with its mark, and with its new dtype if it is converted.
void append_mark(const Plan& plan, Mark mark, std::string& stub);

/// The mark of a scanned tensor. It may be some other parse's, or only look like one.
std::optional<Mark> mark_of(const WireTensor& wire, const Scan& scan);

/// A stub's fields, less its mark.
Result<std::string> without_mark(const WireTensor& wire);

/// Whether a scanned tensor has values, apart from any mark.
bool has_values(const DialectRules& rules, const Scan& scan, bool is_marked);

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
