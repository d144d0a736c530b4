#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "codec/elements/statistics/number_blocks.h"
#include "simd/kernels.h"
#include "tensorwire/statistics.h"

namespace tensorwire {
namespace detail::codec {
namespace {

template <std::size_t Size>
std::size_t count_other_bits(const std::byte* a, const std::byte* b, std::size_t count) {
  using Word = std::conditional_t<Size == 1, std::uint8_t,
                                  std::conditional_t<Size == 2, std::uint16_t, std::uint32_t>>;
  std::uint32_t found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Word x[Size / sizeof(Word)];
    Word y[Size / sizeof(Word)];
    std::memcpy(x, a + i * Size, Size);
    std::memcpy(y, b + i * Size, Size);
    Word changed = 0;
    for (std::size_t k = 0; k < Size / sizeof(Word); ++k) changed |= static_cast<Word>(x[k] ^ y[k]);
    found += changed != 0 ? 1U : 0U;
  }
  return found;
}

class Comparison {
 public:
  Comparison(const TensorView& a, const TensorView& b, std::optional<Tolerance> tolerance)
      : same_size_(a.dtype() == b.dtype() ? traits(a.dtype()).size : 0),
        by_bits_(!tolerance),
        tolerance_(tolerance.value_or(Tolerance())),
        wide_(NumberBlocks::wide_dtype(a.dtype()) == DType::float32
                  ? NumberBlocks::wide_dtype(b.dtype())
                  : DType::float64),
        a_(a, wide_),
        b_(b, wide_) {}

  /// The elements that differ, among at most a block of them.
  simd::Distances differences(std::size_t first, std::size_t count) {
    if (same_size_ != 0 && std::memcmp(a_.stored(first), b_.stored(first), count * same_size_) == 0)
      return {0, 0};
    const std::byte* const a = a_.block(first, count);
    const std::byte* const b = a == nullptr ? nullptr : b_.block(first, count);
    simd::Distances found = b == nullptr
                                ? exact_distances(first, count)
                                : simd::active().find_distant[wide_ == DType::float64 ? 1 : 0](
                                      a, b, count, tolerance_.absolute, tolerance_.relative);
    if (by_bits_) {
      constexpr decltype(&count_other_bits<1>) by_size[] = {
          count_other_bits<1>, count_other_bits<2>, count_other_bits<4>, count_other_bits<8>,
          count_other_bits<16>};
      found.count =
          by_size[std::countr_zero(same_size_)](a_.stored(first), b_.stored(first), count);
    }
    return found;
  }

 private:
  // What the kernel does, for complex numbers and for integers that a double would round.
  simd::Distances exact_distances(std::size_t first, std::size_t count) const {
    using Exact = std::complex<long double>;
    const auto is_nan = [](Exact value) {
      return std::isnan(value.real()) || std::isnan(value.imag());
    };
    const auto magnitude = [](Exact value) {
      return value.imag() == 0 ? std::abs(value.real()) : std::abs(value);
    };
    simd::Distances found{0, 0};
    for (std::size_t i = first; i < first + count; ++i) {
      const Exact a = a_.exact(i);
      const Exact b = b_.exact(i);
      if (a == b || (is_nan(a) && is_nan(b))) continue;
      const long double distance = is_nan(a - b) ? HUGE_VALL : magnitude(a - b);
      if (std::isfinite(distance) &&
          distance <= tolerance_.absolute + tolerance_.relative * magnitude(b))
        continue;
      found = {found.count + 1, std::max(found.largest, static_cast<double>(distance))};
    }
    return found;
  }

  std::size_t same_size_;  // of an element, if the two have one dtype, and otherwise 0
  bool by_bits_;
  Tolerance tolerance_;
  DType wide_;
  NumberBlocks a_;
  NumberBlocks b_;
};

}  // namespace
}  // namespace detail::codec

Result<Mismatch> compare(TensorView a, TensorView b, std::optional<Tolerance> tolerance) {
  using namespace detail::codec;
  const bool has_strings = a.dtype() == DType::string || b.dtype() == DType::string;
  if (a.shape() != b.shape() || (a.dtype() != b.dtype() && (has_strings || !tolerance))) {
    return guarded([&]() -> Result<Mismatch> {
      return fail(ErrorCode::type_mismatch, 0,
                  "expected tensors of one shape and dtype to compare, found ", a.dtype(),
                  " of shape ", a.shape(), " and ", b.dtype(), " of shape ", b.shape());
    });
  }
  const std::size_t count = a.shape().element_count();
  Mismatch mismatch;
  if (has_strings) {
    const Strings left = *a.strings();
    const Strings right = *b.strings();
    for (std::size_t i = 0; i < count; ++i) {
      if (left[i] != right[i] && mismatch.count++ == 0) mismatch.first = i;
    }
    return mismatch;
  }

  Comparison comparison(a, b, tolerance);
  for (std::size_t first = 0; first < count; first += NumberBlocks::block_size) {
    const std::size_t size = std::min(NumberBlocks::block_size, count - first);
    const simd::Distances found = comparison.differences(first, size);
    if (found.count == 0) continue;
    if (mismatch.count == 0) {
      mismatch.first = first;
      while (mismatch.first + 1 < first + size &&
             comparison.differences(mismatch.first, 1).count == 0)
        ++mismatch.first;
    }
    mismatch.count += found.count;
    mismatch.largest = std::max(mismatch.largest.value_or(0), found.largest);
  }
  return mismatch;
}

}  // namespace tensorwire
