#include "print/statistics.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <limits>
#include <span>

#include "print/numbers.h"

namespace tensorwire::cli {
namespace {

template <class T>
class Statistics {
 public:
  explicit Statistics(Infinities infinities) : infinities_(infinities) {}

  void add(T value) {
    if (!std::isfinite(static_cast<double>(value))) {
      const bool is_nan = std::isnan(static_cast<double>(value));
      ++(is_nan ? summary_.nans : summary_.infinities);
      if (is_nan || infinities_ == Infinities::left_out) return;
    }
    min_ = count_ == 0 ? value : std::min(min_, value);
    max_ = count_ == 0 ? value : std::max(max_, value);
    sum_ += static_cast<long double>(value);
    ++count_;
  }

  Summary summary() {
    if (count_ != 0)
      summary_.range = {min_, max_, static_cast<double>(sum_ / static_cast<long double>(count_))};
    return summary_;
  }

 private:
  Infinities infinities_;
  Summary summary_;
  T min_{};
  T max_{};
  long double sum_ = 0;  // wide enough that a sum of doubles does not overflow
  std::size_t count_ = 0;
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
Summary summarise_numbers(const TensorView& tensor, Infinities infinities) {
  constexpr std::size_t block = 8192;
  const std::size_t count = tensor.shape().element_count();
  Statistics<decltype(measure_of(Wide()))> statistics(infinities);
  for (std::size_t first = 0; first < count; first += block) {
    const Tensor wide = widen(tensor, first, std::min(block, count - first));
    for (const Wide value : wide.values<Wide>().value()) statistics.add(measure_of(value));
  }
  return statistics.summary();
}

}  // namespace

Summary summarise(const TensorView& tensor, Infinities infinities) {
  if (tensor.dtype() == DType::string) {
    Statistics<std::uint64_t> lengths(infinities);
    for (const std::string_view text : tensor.strings().value()) lengths.add(text.size());
    return lengths.summary();
  }
  return visit_wide(widen(tensor, 0, 0), [&]<class Wide>(std::span<const Wide>) {
    return summarise_numbers<Wide>(tensor, infinities);
  });
}

std::string bound_text(const Summary::Number& bound, DType dtype) {
  return std::visit([&](auto value) { return number_text(value, dtype); }, bound);
}

std::string mean_text(double mean) {
  char digits[32];
  std::snprintf(digits, sizeof digits, "%.7g", std::isnan(mean) ? std::abs(mean) : mean);
  return digits;
}

std::string statistics_text(const TensorView& tensor) {
  const DType dtype = tensor.dtype();
  const auto [range, nans, infinities] = summarise(tensor, Infinities::included);
  std::string text = dtype == DType::string                                    ? "length: "
                     : dtype == DType::complex64 || dtype == DType::complex128 ? "magnitude: "
                                                                               : "";
  text += range ? "min " + bound_text(range->min, dtype) + "  max " +
                      bound_text(range->max, dtype) + "  mean " + mean_text(range->mean)
                : "min nan  max nan  mean nan";
  return text + "  NaN " + std::to_string(nans);
}

}  // namespace tensorwire::cli
