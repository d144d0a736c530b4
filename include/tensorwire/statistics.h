#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>

#include "tensorwire/types/source.h"

// These read a tensor of any dtype that has values, at any alignment, and allocate nothing.
namespace tensorwire {

/// Complex numbers count by their magnitude, strings by their length, and bools as 0 and 1. NaNs
/// are only counted.
struct Summary {
  /// Signed integers are the first kind; unsigned ones, bools and lengths the second.
  using Number = std::variant<std::int64_t, std::uint64_t, double>;

  struct Range {
    Number min;  ///< Exact, as max is. A zero has no sign.
    Number max;
    double mean;  ///< From a sum that is at least as precise as a double, and never overflows.
  };

  std::optional<Range> range;  ///< None if no element counts.
  std::size_t nans = 0;
  std::size_t infinities = 0;
};

/// Whether infinities are part of the range, or only counted.
enum class Infinities : bool { left_out, included };

TENSORWIRE_API Result<Summary> summarize(TensorView tensor,
                                         Infinities infinities = Infinities::left_out);

/// Two numbers are close if they are equal, if both are NaN, or if both are finite and
/// |a - b| <= absolute + relative * |b|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

struct Mismatch {
  std::size_t count = 0;  ///< Of the elements that differ.
  std::size_t first = 0;  ///< The row-major index of the first of them.
  /// The largest |a - b| among them, where a NaN is infinitely far from a number. None for strings.
  std::optional<double> largest{};
};

/// Compares two tensors of one shape and dtype by their bits. With a tolerance it compares their
/// values, and they may be numbers of different dtypes. Any other pair is a `type_mismatch`.
TENSORWIRE_API Result<Mismatch> compare(TensorView a, TensorView b,
                                        std::optional<Tolerance> tolerance = std::nullopt);

template <detail::Source S>
Result<Summary> summarize(const S& source, Infinities infinities = Infinities::left_out) {
  return detail::with_view(source,
                           [&](const TensorView& view) { return summarize(view, infinities); });
}

template <detail::SourceOrView A, detail::SourceOrView B>
  requires detail::Source<A> || detail::Source<B>
Result<Mismatch> compare(const A& a, const B& b,
                         std::optional<Tolerance> tolerance = std::nullopt) {
  return detail::with_view(a, [&](const TensorView& left) {
    return detail::with_view(
        b, [&](const TensorView& right) { return compare(left, right, tolerance); });
  });
}

}  // namespace tensorwire
