#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "codec/elements/statistics/number_blocks.h"
#include "simd/kernels.h"
#include "tensorwire/statistics.h"

namespace tensorwire {
namespace detail::codec {
namespace {

// Sums are exact within a step: a wide integer's halves are summed apart, and a narrow one's sum
// fits 32 bits, so that compilers make vectors of the loop.
template <class T, class ValueAt>
Summary summarize_integers(std::size_t count, ValueAt value_at) {
  if (count == 0) return {};
  using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
  using Sum = std::conditional_t<sizeof(T) <= 2, std::int32_t, Wide>;
  constexpr std::size_t step = sizeof(T) <= 2 ? 1 << 15 : 1 << 30;
  T min = value_at(0);
  T max = min;
  long double sum = 0;
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t end = std::min(count, first + step);
    Sum high = 0;
    Sum low = 0;
    for (std::size_t i = first; i < end; ++i) {
      const T value = value_at(i);
      min = value < min ? value : min;
      max = value > max ? value : max;
      if constexpr (sizeof(T) == 8) {
        high += value >> 32;
        low += value & 0xffffffff;
      } else {
        low += value;
      }
    }
    sum += static_cast<long double>(high) * 0x1p32L + static_cast<long double>(low);
  }
  return {Summary::Range{Wide{min}, Wide{max},
                         static_cast<double>(sum / static_cast<long double>(count))}};
}

class RunningSummary {
 public:
  /// Takes at most a block of floats or doubles.
  template <class T>
  void add(const std::byte* numbers, std::size_t count) {
    if (add_finite<T>(numbers, count)) return;
    std::array<T, NumberBlocks::block_size> finite;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < count; ++i) {
      T value;
      std::memcpy(&value, numbers + i * sizeof value, sizeof value);
      finite[kept] = value;
      kept += std::isfinite(value) ? 1U : 0U;
      nans_ += std::isnan(value) ? 1U : 0U;
      highs_ += value == std::numeric_limits<T>::infinity() ? 1U : 0U;
      lows_ += value == -std::numeric_limits<T>::infinity() ? 1U : 0U;
    }
    const auto* const bytes = reinterpret_cast<const std::byte*>(finite.data());
    if (kept == 0 || add_finite<T>(bytes, kept)) return;
    // Their sum overflows a double.
    for (std::size_t i = 0; i < kept; ++i) add_finite<T>(bytes + i * sizeof(T), 1);
  }

  Summary finish(DType dtype, Infinities infinities) const {
    Summary summary{.range = {}, .nans = nans_, .infinities = lows_ + highs_};
    const bool has_low = infinities == Infinities::included && lows_ != 0;
    const bool has_high = infinities == Infinities::included && highs_ != 0;
    if (count_ == 0 && !has_low && !has_high) return summary;
    const auto number = [&](double value) -> Summary::Number {
      const Family family = traits(dtype).family;
      if (family == Family::signed_integer) return static_cast<std::int64_t>(value);
      if (family == Family::unsigned_integer || family == Family::boolean)
        return static_cast<std::uint64_t>(value);
      return value == 0 ? 0.0 : value;
    };
    const double mean = has_low && has_high ? std::numeric_limits<double>::quiet_NaN()
                        : has_low           ? -HUGE_VAL
                        : has_high          ? HUGE_VAL
                                   : static_cast<double>(sum_ / static_cast<long double>(count_));
    summary.range = {number(has_low ? -HUGE_VAL : min_), number(has_high ? HUGE_VAL : max_), mean};
    return summary;
  }

 private:
  template <class T>
  bool add_finite(const std::byte* numbers, std::size_t count) {
    const simd::Spread spread = simd::active().measure_spread[sizeof(T) / 8](numbers, count);
    if (!std::isfinite(spread.sum)) return false;
    min_ = std::min(min_, spread.min);
    max_ = std::max(max_, spread.max);
    sum_ += spread.sum;
    count_ += count;
    return true;
  }

  // Of the finite numbers.
  double min_ = HUGE_VAL;
  double max_ = -HUGE_VAL;
  long double sum_ = 0;
  std::size_t count_ = 0;

  std::size_t nans_ = 0;
  std::size_t lows_ = 0;  // infinities of each sign
  std::size_t highs_ = 0;
};

void add_magnitudes(const NumberBlocks& numbers, std::size_t first, std::size_t count,
                    RunningSummary& summary) {
  std::array<double, NumberBlocks::block_size> magnitudes;
  for (std::size_t i = 0; i < count; ++i) {
    const std::complex<double> value(numbers.exact(first + i));
    const bool is_nan = std::isnan(value.real()) || std::isnan(value.imag());
    magnitudes[i] = is_nan ? std::numeric_limits<double>::quiet_NaN() : std::abs(value);
  }
  summary.add<double>(reinterpret_cast<const std::byte*>(magnitudes.data()), count);
}

}  // namespace
}  // namespace detail::codec

Result<Summary> summarize(TensorView tensor, Infinities infinities) {
  using namespace detail::codec;
  const DType dtype = tensor.dtype();
  const std::size_t count = tensor.shape().element_count();
  if (dtype == DType::string) {
    const auto strings = tensor.strings();
    TW_TRY(strings);
    return summarize_integers<std::uint64_t>(count,
                                             [&](std::size_t i) { return (*strings)[i].size(); });
  }
  const DType wide = NumberBlocks::wide_dtype(dtype);
  NumberBlocks numbers(tensor, wide);
  const auto as_integers = [&]<class T>(T) {
    return summarize_integers<T>(count, [elements = tensor.bytes().data()](std::size_t i) {
      T value;
      std::memcpy(&value, elements + i * sizeof value, sizeof value);
      return value;
    });
  };
  if (traits(dtype).is_integer() && traits(dtype).size == 1) {
    return traits(dtype).family == Family::signed_integer ? as_integers(std::int8_t{})
                                                          : as_integers(std::uint8_t{});
  }
  if (dtype == DType::int64) return as_integers(std::int64_t{});
  if (dtype == DType::uint64) return as_integers(std::uint64_t{});

  RunningSummary summary;
  for (std::size_t first = 0; first < count; first += NumberBlocks::block_size) {
    const std::size_t size = std::min(NumberBlocks::block_size, count - first);
    const std::byte* const block = numbers.block(first, size);
    if (block == nullptr) {
      add_magnitudes(numbers, first, size, summary);
    } else if (wide == DType::float32) {
      summary.add<float>(block, size);
    } else {
      summary.add<double>(block, size);
    }
  }
  return summary.finish(dtype, infinities);
}

}  // namespace tensorwire
