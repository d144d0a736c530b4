#include "statistics.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>
#include <span>

#include "numbers.h"

namespace tensorwire::cli {
namespace {

template <class T>
class Statistics {
 public:
  void add(T value) {
    if (std::isnan(static_cast<double>(value))) {
      ++nans_;
      return;
    }
    min_ = count_ == 0 ? value : std::min(min_, value);
    max_ = count_ == 0 ? value : std::max(max_, value);
    sum_ += static_cast<long double>(value);
    ++count_;
  }

  std::string text(DType dtype) const {
    if (count_ == 0) return "min nan  max nan  mean nan  NaN " + std::to_string(nans_);
    const auto mean = static_cast<double>(sum_ / static_cast<long double>(count_));
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.7g", std::isnan(mean) ? std::abs(mean) : mean);
    return "min " + number_text(min_, dtype) + "  max " + number_text(max_, dtype) + "  mean " +
           digits + "  NaN " + std::to_string(nans_);
  }

 private:
  T min_{};
  T max_{};
  long double sum_ = 0;  // wide enough that a sum of doubles does not overflow
  std::size_t count_ = 0;
  std::size_t nans_ = 0;
};

template <class T>
T measure_of(T value) {
  return value;
}

double measure_of(std::complex<double> value) {
  const bool is_nan = std::isnan(value.real()) || std::isnan(value.imag());
  return is_nan ? std::numeric_limits<double>::quiet_NaN() : std::abs(value);
}

template <class Wide>
std::string numeric_statistics(const TensorView& tensor) {
  constexpr std::size_t block = 8192;
  const std::size_t count = tensor.shape().element_count();
  Statistics<decltype(measure_of(Wide()))> statistics;
  for (std::size_t first = 0; first < count; first += block) {
    const Tensor wide = widen(tensor, first, std::min(block, count - first));
    for (const Wide value : wide.values<Wide>().value()) statistics.add(measure_of(value));
  }
  return (std::is_arithmetic_v<Wide> ? "" : "magnitude: ") + statistics.text(tensor.dtype());
}

}  // namespace

std::string statistics_text(const TensorView& tensor) {
  if (tensor.dtype() == DType::string) {
    Statistics<std::uint64_t> lengths;
    for (const std::string_view text : tensor.strings().value()) lengths.add(text.size());
    return "length: " + lengths.text(DType::uint64);
  }
  return visit_wide(widen(tensor, 0, 1), [&]<class Wide>(std::span<const Wide>) {
    return numeric_statistics<Wide>(tensor);
  });
}

}  // namespace tensorwire::cli
