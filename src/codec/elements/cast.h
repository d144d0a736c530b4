#pragma once

#include <cstddef>
#include <optional>

#include "core/status.h"

namespace tensorwire::detail::codec {

/// A change of dtype by the rules of convert(), for runs of elements at any alignment.
class Cast {
 public:
  static bool exists(DType from, DType to);
  static Status check(DType from, DType to);

  /// The conversion must exist.
  Cast(DType from, DType to) : from_(from), to_(to) {}

  DType from() const { return from_; }
  DType to() const { return to_; }
  bool changes() const { return from_ != to_; }

  /// Whether apply can fail, which it does on an integer that does not fit.
  bool can_fail() const;

  /// `first_index` is the place of these elements in their tensor, for the error.
  Status apply(const std::byte* in, std::size_t count, std::byte* out,
               std::size_t first_index) const;

 private:
  DType from_;
  DType to_;
};

/// What `convert_to` means for one tensor among many: it touches its own kind of number only.
std::optional<DType> conversion_of_kind(DType dtype, std::optional<DType> convert_to);

/// The same inside a message, where float8 kinds become float32 only: a program that shrinks a
/// model to float16 must not find its quantized weights grown.
std::optional<DType> conversion_in_message(DType dtype, std::optional<DType> convert_to);

}  // namespace tensorwire::detail::codec
