#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "codec/elements/conversion/underflow.h"
#include "core/status.h"
#include "tensorwire/types/options.h"

namespace tensorwire::detail::codec {

/// The dtype that elements are wanted as, and what to do with a value that it cannot hold.
struct Target {
  Target(DType wanted, OutOfRange mode = OutOfRange::error) : dtype(wanted), out_of_range(mode) {}

  DType dtype;
  OutOfRange out_of_range;
};

/// The target that the options' `convert_to` and `out_of_range` name, if they name one.
template <class Options>
std::optional<Target> target_of(const Options& options) {
  if (!options.convert_to) return std::nullopt;
  return Target(*options.convert_to, options.out_of_range);
}

/// A change of dtype by the rules of convert(), for runs of elements at any alignment.
class Cast {
 public:
  /// The most that look_ahead asks for at once.
  static constexpr std::size_t longest_look = 1024;

  static bool exists(DType from, DType to);

  /// As exists, but floats also become integers if the target asks to clamp or to round.
  static Status check(DType from, Target to);

  /// The conversion must exist.
  Cast(DType from, Target to) : from_(from), to_(to.dtype), mode_(to.out_of_range) {}

  DType from() const { return from_; }
  DType to() const { return to_; }
  Target target() const { return {to_, mode_}; }
  bool changes() const { return from_ != to_; }

  /// Whether there are values on which apply fails.
  bool can_fail() const;

  /// Converts a whole tensor, or with `parts` or after look_ahead, any part of one. `first_index`
  /// is the place of these elements in their tensor. If `out` is only on their way to another
  /// place, `home` is that.
  Status apply(const std::byte* in, std::size_t count, std::byte* out, std::size_t first_index,
               Underflow* parts = nullptr, const Placement* home = nullptr) const;

  /// Judges underflow in advance, for a tensor of `count` elements that can be read twice.
  /// `elements(first, size)` points to some of them. It stops at the first value that survives.
  Status look_ahead(std::size_t count,
                    const std::function<const std::byte*(std::size_t, std::size_t)>& elements);

  /// The same for elements that lie end to end.
  Status look_ahead(std::size_t count, const std::byte* elements);

  /// A quick test, which may say false although apply would succeed.
  bool surely_holds(const std::byte* elements, std::size_t count) const;

  /// As look_ahead, and then finds any value on which apply would fail.
  Status check_all(std::size_t count, const std::byte* elements);

 private:
  enum class Vanishing : std::uint8_t { unjudged, allowed, lifted };

  bool watches_underflow() const;
  bool convert(const std::byte* in, std::size_t count, std::byte* out) const;
  Status mend(const std::byte* in, std::size_t count, std::byte* out,
              std::size_t first_index) const;
  void watch(const std::byte* in, std::size_t count, std::byte* out, std::size_t first_index,
             Underflow& seen, const Placement* home) const;

  DType from_;
  DType to_;
  OutOfRange mode_;
  Vanishing vanishing_ = Vanishing::unjudged;
};

/// What `convert_to` means for one tensor among many: it touches its own kind of number only.
std::optional<DType> conversion_of_kind(DType dtype, std::optional<DType> convert_to);

/// The same inside a message, where float8 kinds become float32 only: a program that shrinks a
/// model to float16 must not find its quantized weights grown.
std::optional<DType> conversion_in_message(DType dtype, std::optional<DType> convert_to);

}  // namespace tensorwire::detail::codec
