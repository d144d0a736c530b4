#include "codec/elements/cast.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "codec/elements/conversion/loops.h"
#include "core/dtype_traits.h"
#include "simd/float_formats.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

// Whether values of a floating dtype can overflow or vanish in another. Each pair does both or
// neither.
bool narrows_floats(DType from, DType to) {
  if (to == DType::float16 && (from == DType::bfloat16 || from == DType::float8_e8m0fnu))
    return true;
  return traits(from).family == Family::floating && traits(to).family == Family::floating &&
         traits(from).size > traits(to).size;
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

Status Cast::check(DType from, Target to) {
  if (exists(from, to.dtype)) return {};
  const bool can_round = traits(from).is_floating() && traits(to.dtype).is_integer();
  if (can_round && to.out_of_range != OutOfRange::error) return {};
  return fail(ErrorCode::unsupported, 0, "there is no conversion from ", from, " to ", to.dtype);
}

bool Cast::can_fail() const {
  const DTypeTraits& source = traits(from_);
  const DTypeTraits& target = traits(to_);
  if (source.is_floating() && target.is_integer()) return true;  // on a NaN, at least
  if (!changes() || mode_ == OutOfRange::clamp || from_ == DType::boolean) return false;
  if (target.is_integer()) return !holds_every_integer(from_, to_);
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
  if (traits(from_).is_floating() && traits(to_).is_integer()) {
    return round_to_integers(from_, in, count, to_, out, mode_ == OutOfRange::clamp);
  }
  if (traits(from_).family == Family::minifloat)
    return convert_minifloats(from_, in, count, to_, out);
  if (!traits(to_).is_integer()) return convert_floats(from_, in, count, to_, out);
  return resize_integers(from_, in, count, to_, out);
}

// Does what the mode says about elements of which convert() did not hold all.
Status Cast::mend(const std::byte* in, std::size_t count, std::byte* out,
                  std::size_t first_index) const {
  const bool to_integers = traits(to_).is_integer();
  const bool from_integers = traits(from_).is_integer();
  if (mode_ == OutOfRange::clamp && to_integers) {
    if (from_integers) clamp_integers(from_, in, count, to_, out);
  } else if (mode_ == OutOfRange::clamp && (!from_integers || to_ == DType::float16)) {
    clamp_infinities(from_, in, count, to_, out);
  }
  if (!can_fail()) return {};

  std::size_t i = 0;
  while (i + 1 < count && convert(in + i * traits(from_).size, 1, out)) ++i;
  const bool rounds = from_integers && !to_integers;
  Error error = fail(
      ErrorCode::lossy, 0, "expected values that fit ", to_, rounds ? " exactly" : "", ", found ",
      text_of_number(from_, in + i * traits(from_).size), " at element ", first_index + i);
  if (mode_ == OutOfRange::clamp) return error;
  return extended(std::move(error), "; ", Option::out_of_range,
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

bool Cast::surely_holds(const std::byte* elements, std::size_t count) const {
  if (!can_fail()) return true;
  if (traits(from_).family != Family::floating) return false;
  using namespace simd;
  if (traits(to_).is_integer()) {
    // Only a NaN cannot be clamped, and its top is at least that of float16's infinity.
    return mode_ == OutOfRange::clamp &&
           active().largest_top(elements, count, traits(from_).size) < Float16::infinity;
  }
  // bfloat16 is the top of a float32.
  const std::uint64_t top = from_ != DType::float64
                                ? (to_ == DType::float16 ? least_overflow<Float32, Float16>
                                                         : least_overflow<Float32, Bfloat16>) >>
                                      16
                                : (to_ == DType::float16 ? least_overflow<Float64, Float16>
                                                         : least_overflow<Float64, Bfloat16>) >>
                                      48;
  return active().largest_top(elements, count, traits(from_).size) < top;
}

Status Cast::check_all(std::size_t count, const std::byte* elements) {
  TW_TRY(look_ahead(count, elements));
  if (surely_holds(elements, count)) return {};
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
