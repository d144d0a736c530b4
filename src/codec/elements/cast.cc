#include "codec/elements/cast.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>

#include "codec/elements/conversion/minifloat.h"
#include "codec/elements/kernel_choice.h"
#include "core/dtype_traits.h"
#include "simd/float_formats.h"
#include "simd/kernels.h"
#include "tensorwire/element.h"

namespace tensorwire::detail::codec {
namespace {

template <class T>
T load_at(const std::byte* elements, std::size_t index) {
  T value;
  std::memcpy(&value, elements + index * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void store_at(std::byte* elements, std::size_t index, T value) {
  std::memcpy(elements + index * sizeof(T), &value, sizeof(T));
}

// Calls `use` with a zero of the unsigned type that has `size` bytes.
template <class Use>
auto with_word(std::size_t size, Use use) {
  switch (size) {
    case 1: return use(std::uint8_t{});
    case 2: return use(std::uint16_t{});
    case 4: return use(std::uint32_t{});
    default: return use(std::uint64_t{});
  }
}

// Calls `use` with a zero of the integer type that stores `dtype`.
template <class Use>
auto with_integer_type(DType dtype, Use use) {
  return with_word(traits(dtype).size, [&]<class Word>(Word) {
    return traits(dtype).family == Family::signed_integer ? use(std::make_signed_t<Word>{})
                                                          : use(Word{});
  });
}

// The values that two integer dtypes share.
struct SharedRange {
  SharedRange(DType from, DType to) {
    const auto is_signed = [](DType dtype) {
      return traits(dtype).family == Family::signed_integer;
    };
    high = std::min(UINT64_MAX >> (64 - 8 * traits(from).size + (is_signed(from) ? 1 : 0)),
                    UINT64_MAX >> (64 - traits(to).bits + (is_signed(to) ? 1 : 0)));
    low = is_signed(from) && is_signed(to) ? ~high : 0;
  }

  std::uint64_t low;  // in two's complement
  std::uint64_t high;
};

void clamp_integers(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out) {
  const SharedRange range(from, to);
  with_integer_type(from, [&]<class From>(From) {
    with_word(traits(to).size, [=]<class To>(To) {
      const auto low = static_cast<From>(range.low);
      const auto high = static_cast<From>(range.high);
      for (std::size_t i = 0; i < count; ++i) {
        store_at(out, i, static_cast<To>(std::min(std::max(load_at<From>(in, i), low), high)));
      }
    });
  });
}

// The bits that tell whether an element of a floating dtype is zero.
std::uint64_t magnitude_bits(DType dtype) { return UINT64_MAX >> (65 - traits(dtype).bits); }

std::uint64_t infinity_bits(DType dtype) {
  return dtype == DType::float16    ? simd::Float16::infinity
         : dtype == DType::bfloat16 ? simd::Bfloat16::infinity
         : dtype == DType::float32  ? simd::Float32::infinity
                                    : simd::Float64::infinity;
}

// The index of the first float that is not zero, or `count`. Of the small floats only
// float8_e8m0fnu gets here, and it has no zero.
std::size_t find_nonzero(DType dtype, const std::byte* floats, std::size_t count) {
  if (dtype == DType::float8_e8m0fnu) return 0;
  return with_word(traits(dtype).size, [&]<class Word>(Word) {
    constexpr std::size_t stretch = 256 / sizeof(Word);
    const auto is_zero = [](Word bits) { return static_cast<Word>(bits << 1) == 0; };
    std::size_t i = 0;
    if (count == 0 || !is_zero(load_at<Word>(floats, 0))) return i;
    for (; count - i >= stretch; i += stretch) {
      Word any = 0;
      for (std::size_t k = 0; k < stretch; ++k) any |= load_at<Word>(floats, i + k);
      if (!is_zero(any)) break;
    }
    while (i < count && is_zero(load_at<Word>(floats, i))) ++i;
    return i;
  });
}

// Where a result has the magnitude `found` and its source is not `unless`, it gets `wanted`.
void replace_results(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out,
                     std::optional<std::uint64_t> unless, std::uint64_t found,
                     std::uint64_t wanted) {
  with_word(traits(from).size, [&]<class From>(From) {
    with_word(traits(to).size, [=]<class To>(To) {
      const auto from_mask = static_cast<From>(unless ? magnitude_bits(from) : 0);
      const auto spared = static_cast<From>(unless.value_or(1));
      const auto to_mask = static_cast<To>(magnitude_bits(to));
      const auto change = static_cast<To>(found ^ wanted);
      for (std::size_t i = 0; i < count; ++i) {
        const To result = load_at<To>(out, i);
        const bool replaces = ((result & to_mask) == static_cast<To>(found)) &
                              ((load_at<From>(in, i) & from_mask) != spared);
        store_at(out, i, static_cast<To>(replaces ? result ^ change : result));
      }
    });
  });
}

void lift_vanished(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out) {
  const bool has_zero = from != DType::float8_e8m0fnu;
  replace_results(from, in, count, to, out,
                  has_zero ? std::optional<std::uint64_t>(0) : std::nullopt, 0, 1);
}

bool convert_floats(DType from, const std::byte* in, std::size_t count, DType to, std::byte* out) {
  return simd::active().to_floats[number_format(from)][number_format(to)](in, count, out);
}

// bfloat16 holds every value of every small float, so the other formats are made from it.
bool convert_minifloats(DType from, const std::byte* in, std::size_t count, DType to,
                        std::byte* out) {
  if (widens_directly(from, to)) {
    widen_minifloats(from, in, count, to, out);
    return true;
  }
  constexpr std::size_t step = 1024;
  alignas(64) std::array<std::byte, 2 * step> block;
  bool held = true;
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t size = std::min(step, count - first);
    widen_minifloats(from, in + first, size, DType::bfloat16, block.data());
    held &= convert_floats(DType::bfloat16, block.data(), size, to, out + first * traits(to).size);
  }
  return held;
}

// Whether values of a floating dtype can overflow or vanish in another. Each pair does both or
// neither.
bool narrows_floats(DType from, DType to) {
  if (to == DType::float16 && (from == DType::bfloat16 || from == DType::float8_e8m0fnu))
    return true;
  return traits(from).family == Family::floating && traits(from).size > traits(to).size;
}

// The shortest digits that name the element.
std::string text_of_number(DType dtype, const std::byte* element) {
  if (traits(dtype).is_integer()) {
    return with_integer_type(dtype,
                             [&]<class T>(T) { return std::to_string(load_at<T>(element, 0)); });
  }
  std::array<char, 32> text{};
  const auto print = [&]<class T>(T value) {
    static_cast<void>(
        Cast(dtype, dtype_of<T>).apply(element, 1, reinterpret_cast<std::byte*>(&value), 0));
    return std::string(text.data(),
                       std::to_chars(text.data(), text.data() + text.size(), value).ptr);
  };
  return dtype == DType::float64 ? print(0.0) : print(0.0F);
}

// The number 1 as a numeric dtype holds it; of a complex number, the real part.
std::uint64_t bits_of_one(DType dtype) {
  constexpr auto float_one = std::bit_cast<std::uint32_t>(1.0F);
  switch (dtype) {
    case DType::float16: return 0x3c00;
    case DType::bfloat16: return float_one >> 16;
    case DType::float32:
    case DType::complex64: return float_one;
    case DType::float64:
    case DType::complex128: return std::bit_cast<std::uint64_t>(1.0);
    default:
      if (traits(dtype).is_integer()) return 1;
      const auto& values = minifloat_values(dtype);
      return static_cast<std::uint64_t>(std::ranges::find(values, float_one) - values.begin());
  }
}

template <class Word, std::size_t Words = 1>
void spread_bools(const std::byte* in, std::size_t count, std::byte* out, std::uint64_t one) {
  for (std::size_t i = 0; i < count; ++i) {
    store_at(out, i * Words, static_cast<Word>(in[i] != std::byte{} ? one : 0));
    if constexpr (Words == 2) store_at(out, i * Words + 1, Word{});
  }
}

void bools_to_numbers(const std::byte* in, std::size_t count, std::byte* out, DType to) {
  constexpr decltype(&spread_bools<std::uint8_t>) by_size[] = {
      spread_bools<std::uint8_t>, spread_bools<std::uint16_t>, spread_bools<std::uint32_t>,
      spread_bools<std::uint64_t>, spread_bools<std::uint64_t, 2>};
  by_size[std::countr_zero(traits(to).size)](in, count, out, bits_of_one(to));
}

}  // namespace

bool Cast::exists(DType from, DType to) {
  const DTypeTraits& source = traits(from);
  const DTypeTraits& target = traits(to);
  if (from == to) return true;
  // Of the numbers, only one lacks a zero.
  if (from == DType::boolean) return target.size != 0 && to != DType::float8_e8m0fnu;
  if (source.is_integer() && target.is_integer()) return true;
  return target.family == Family::floating && (source.is_integer() || source.is_floating());
}

Status Cast::check(DType from, DType to) {
  if (exists(from, to)) return {};
  return fail(ErrorCode::unsupported, 0, "there is no conversion from ", from, " to ", to);
}

bool Cast::can_fail() const {
  const DTypeTraits& source = traits(from_);
  const DTypeTraits& target = traits(to_);
  if (!changes() || mode_ == OutOfRange::clamp || from_ == DType::boolean) return false;
  if (target.is_integer()) {
    const SharedRange shared(from_, to_);
    return shared.high - shared.low != UINT64_MAX >> (64 - 8 * source.size);
  }
  if (mode_ == OutOfRange::round) return false;
  return source.is_integer() ? source.size >= target.size : narrows_floats(from_, to_);
}

bool Cast::watches_underflow() const {
  return vanishing_ == Vanishing::unjudged && mode_ != OutOfRange::round &&
         narrows_floats(from_, to_);
}

Status Cast::apply(const std::byte* in, std::size_t count, std::byte* out, std::size_t first_index,
                   Underflow* parts, const Placement* home) const {
  if (!changes()) {
    simd::active().copy(in, count * traits(from_).size, out);
    return {};
  }
  const bool watches = watches_underflow();
  if (watches && parts == nullptr) {
    Underflow whole;
    TW_TRY(apply(in, count, out, first_index, &whole, home));
    return whole.settle();
  }
  // A second look at a block, which is rare, finds it in the cache.
  constexpr std::size_t step = 8192;
  for (std::size_t done = 0; done < count; done += step) {
    const std::size_t size = std::min(step, count - done);
    const std::byte* const from = in + done * traits(from_).size;
    std::byte* const to = out + done * traits(to_).size;
    if (!convert(from, size, to)) [[unlikely]]
      TW_TRY(mend(from, size, to, first_index + done));
    if (watches && !parts->survived_) watch(from, size, to, first_index + done, *parts, home);
    if (vanishing_ == Vanishing::lifted) lift_vanished(from_, from, size, to_, to);
  }
  return {};
}

// Returns whether the target holds every value, but for ordinary rounding.
bool Cast::convert(const std::byte* in, std::size_t count, std::byte* out) const {
  if (from_ == DType::boolean) {
    bools_to_numbers(in, count, out, to_);
    return true;
  }
  if (traits(from_).family == Family::minifloat)
    return convert_minifloats(from_, in, count, to_, out);
  if (!traits(to_).is_integer()) return convert_floats(from_, in, count, to_, out);
  const SharedRange range(from_, to_);
  const auto& to_each_size =
      simd::active().resize_integers[number_format(from_) - simd::float_format_count];
  return to_each_size[std::countr_zero(traits(to_).size)](in, count, out, range.low,
                                                          range.high - range.low);
}

// Does what the mode says about elements of which convert() did not hold all.
Status Cast::mend(const std::byte* in, std::size_t count, std::byte* out,
                  std::size_t first_index) const {
  const bool to_integers = traits(to_).is_integer();
  const bool from_integers = traits(from_).is_integer();
  if (mode_ == OutOfRange::clamp && to_integers) {
    clamp_integers(from_, in, count, to_, out);
  } else if (mode_ == OutOfRange::clamp && (!from_integers || to_ == DType::float16)) {
    const bool has_infinity = traits(from_).family == Family::floating;
    replace_results(from_, in, count, to_, out,
                    has_infinity ? std::optional(infinity_bits(from_)) : std::nullopt,
                    infinity_bits(to_), infinity_bits(to_) - 1);
  }
  if (!can_fail()) return {};

  std::size_t i = 0;
  while (i + 1 < count && convert(in + i * traits(from_).size, 1, out)) ++i;
  const bool rounds = from_integers && !to_integers;
  return fail(ErrorCode::lossy, 0, "expected values that fit ", to_, rounds ? " exactly" : "",
              ", found ", text_of_number(from_, in + i * traits(from_).size), " at element ",
              first_index + i, "; ", Option::out_of_range,
              to_integers ? " can clamp it" : " can clamp or round it");
}

// Notes what became of some elements, while no value of their tensor has survived.
void Cast::watch(const std::byte* in, std::size_t count, std::byte* out, std::size_t first_index,
                 Underflow& seen, const Placement* home) const {
  seen.survived_ = find_nonzero(to_, out, count) != count;
  if (seen.survived_ || seen.error_) return;
  const std::size_t i = find_nonzero(from_, in, count);
  if (mode_ == OutOfRange::clamp) {
    if (i == count && seen.lifted_.empty()) return;
    if (i != count) lift_vanished(from_, in, count, to_, out);
    seen.add_lifted({home != nullptr ? *home : Placement(out), home != nullptr ? first_index : 0,
                     count, traits(to_).size});
  } else if (i != count) {
    seen.error_index_ = first_index + i;
    seen.error_ = fail(ErrorCode::lossy, 0, "expected values that fit ", to_,
                       ", found only ones that would become zero, such as ",
                       text_of_number(from_, in + i * traits(from_).size), " at element ",
                       first_index + i, "; ", Option::out_of_range, " can clamp or round them");
  }
}

Status Cast::look_ahead(std::size_t count,
                        const std::function<const std::byte*(std::size_t, std::size_t)>& elements) {
  if (!watches_underflow()) return {};
  alignas(64) std::array<std::byte, longest_look * sizeof(float)> block;
  const Cast strict(from_, to_);
  Underflow seen;
  // One of the first few values nearly always survives.
  for (std::size_t first = 0, step = 16; first < count && !seen.survived_; step = longest_look) {
    const std::size_t size = std::min(step, count - first);
    const std::byte* const in = elements(first, size);
    convert(in, size, block.data());
    strict.watch(in, size, block.data(), first, seen, nullptr);
    first += size;
  }
  Status verdict = seen.settle();
  vanishing_ = verdict ? Vanishing::allowed : Vanishing::lifted;
  return mode_ == OutOfRange::clamp ? Status() : verdict;
}

Status Cast::look_ahead(std::size_t count, const std::byte* elements) {
  return look_ahead(count, [&](std::size_t first, std::size_t /*size*/) {
    return elements + first * traits(from_).size;
  });
}

Status Cast::check_all(std::size_t count, const std::byte* elements) {
  TW_TRY(look_ahead(count, elements));
  if (!can_fail()) return {};
  alignas(64) std::array<std::byte, 16384> block;
  const std::size_t step = block.size() / traits(to_).size;
  for (std::size_t first = 0; first < count; first += step) {
    TW_TRY(apply(elements + first * traits(from_).size, std::min(step, count - first), block.data(),
                 first));
  }
  return {};
}

std::optional<DType> conversion_of_kind(DType dtype, std::optional<DType> convert_to) {
  const bool applies = convert_to && dtype != DType::boolean && Cast::exists(dtype, *convert_to) &&
                       traits(dtype).is_integer() == traits(*convert_to).is_integer();
  return applies ? convert_to : std::nullopt;
}

std::optional<DType> conversion_in_message(DType dtype, std::optional<DType> convert_to) {
  if (!convert_to) return std::nullopt;
  const bool stays = traits(dtype).family == Family::minifloat && convert_to != DType::float32;
  return stays ? std::nullopt : conversion_of_kind(dtype, convert_to);
}

}  // namespace tensorwire::detail::codec
