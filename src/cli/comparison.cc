#include "comparison.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "print/numbers.h"

namespace tensorwire::cli {
namespace {

// It holds every 64-bit integer and every double exactly.
using Exact = std::complex<long double>;

std::vector<Exact> exact_values(const TensorView& tensor, std::size_t first, std::size_t count) {
  return visit_wide(widen(tensor, first, count), []<class T>(std::span<const T> values) {
    std::vector<Exact> exact;
    exact.reserve(values.size());
    for (const T value : values) {
      if constexpr (std::is_arithmetic_v<T>) {
        exact.emplace_back(static_cast<long double>(value));
      } else {
        exact.emplace_back(value);
      }
    }
    return exact;
  });
}

bool is_nan(Exact value) { return std::isnan(value.real()) || std::isnan(value.imag()); }

long double magnitude(Exact value) {
  return value.imag() == 0 ? std::abs(value.real()) : std::abs(value);
}

long double distance_between(Exact a, Exact b) {
  if (is_nan(a) || is_nan(b)) return is_nan(a) == is_nan(b) ? 0 : HUGE_VALL;
  return a == b ? 0 : magnitude(a - b);
}

void note_mismatch(Mismatch& mismatch, std::size_t index) {
  if (mismatch.count++ == 0) mismatch.first = index;
}

}  // namespace

Mismatch compare_elements(const TensorView& a, const TensorView& b,
                          std::optional<Tolerance> tolerance) {
  const std::size_t count = a.shape().element_count();
  Mismatch mismatch;
  if (a.dtype() == DType::string) {
    const Strings left = a.strings().value();
    const Strings right = b.strings().value();
    for (std::size_t i = 0; i < count; ++i) {
      if (left[i] != right[i]) note_mismatch(mismatch, i);
    }
    return mismatch;
  }

  const std::size_t size = element_size(a.dtype());
  const auto have_same_bits = [&](std::size_t first, std::size_t length) {
    return a.dtype() == b.dtype() &&
           std::memcmp(&a.bytes()[first * size], &b.bytes()[first * size], length * size) == 0;
  };
  constexpr std::size_t block = 2048;
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t length = std::min(block, count - first);
    if (have_same_bits(first, length)) continue;
    const std::vector<Exact> left = exact_values(a, first, length);
    const std::vector<Exact> right = exact_values(b, first, length);
    for (std::size_t i = 0; i < length; ++i) {
      const long double distance = distance_between(left[i], right[i]);
      const bool agree =
          !tolerance
              ? have_same_bits(first + i, 1)
              : distance == 0 ||
                    (std::isfinite(distance) &&
                     distance <= tolerance->absolute + tolerance->relative * magnitude(right[i]));
      if (agree) continue;
      note_mismatch(mismatch, first + i);
      mismatch.largest = std::max(mismatch.largest.value_or(0), static_cast<double>(distance));
    }
  }
  return mismatch;
}

}  // namespace tensorwire::cli
