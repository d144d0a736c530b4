#include "codec/elements/conversion/minifloat.h"

#include <bit>
#include <cstddef>
#include <cstring>

#include "simd/kernels.h"

namespace tensorwire::detail::codec {
namespace {

using FloatTable = std::array<std::uint32_t, 256>;

constexpr std::uint32_t quiet_nan = 0x7fc00000;
constexpr std::uint32_t infinity = 0x7f800000;

// Which bit patterns are not finite numbers.
enum class Specials : std::uint8_t { none, ieee, nan_at_top, nan_at_negative_zero };

constexpr FloatTable signed_table(int exponent_bits, int mantissa_bits, int bias,
                                  Specials specials) {
  const std::uint32_t sign_bit = 1U << (exponent_bits + mantissa_bits);
  const std::uint32_t implicit_one = 1U << mantissa_bits;
  FloatTable table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    const bool negative = (byte & sign_bit) != 0;
    const std::uint32_t magnitude = byte & (sign_bit - 1);
    const std::uint32_t mantissa = magnitude & (implicit_one - 1);
    const auto exponent = static_cast<int>(magnitude >> mantissa_bits);

    const int power = (exponent == 0 ? 1 : exponent) - bias - mantissa_bits;
    const auto scale = std::bit_cast<float>(static_cast<std::uint32_t>(power + 127) << 23);
    const auto significand = static_cast<float>(exponent == 0 ? mantissa : implicit_one + mantissa);
    auto bits = std::bit_cast<std::uint32_t>(significand * scale);

    if (specials == Specials::ieee && exponent == (1 << exponent_bits) - 1) {
      bits = mantissa == 0 ? infinity : quiet_nan;
    } else if ((specials == Specials::nan_at_top && magnitude == sign_bit - 1) ||
               (specials == Specials::nan_at_negative_zero && negative && magnitude == 0)) {
      bits = quiet_nan;
    }
    table[byte] = negative ? bits | 0x80000000U : bits;
  }
  return table;
}

// A byte is float32's own exponent field, except that 0 is 2^-127 and 255 is NaN.
constexpr FloatTable exponent_only_table() {
  FloatTable table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) table[byte] = byte << 23;
  table.front() = 1U << 22;
  table.back() = quiet_nan;
  return table;
}

// In the order of DType.
constexpr FloatTable minifloat_tables[] = {
    signed_table(5, 2, 15, Specials::ieee),
    signed_table(4, 3, 7, Specials::nan_at_top),
    signed_table(4, 3, 8, Specials::nan_at_negative_zero),
    signed_table(4, 3, 11, Specials::nan_at_negative_zero),
    signed_table(5, 2, 16, Specials::nan_at_negative_zero),
    exponent_only_table(),
    signed_table(2, 1, 1, Specials::none),
};

// The first tables are those of the float8 dtypes that have a sign.
constexpr std::size_t signed_float8_count = 5;

// The float16 bits of a float32 that it holds exactly.
constexpr std::uint32_t exact_half(std::uint32_t bits) {
  const std::uint32_t sign = bits >> 16 & 0x8000;
  bits &= 0x7fffffff;
  if (bits >= infinity) return sign | (bits == infinity ? 0x7c00 : 0x7e00);
  const auto value = std::bit_cast<float>(bits);
  return sign | (value < 0x1p-14F ? static_cast<std::uint32_t>(value * 0x1p24F)
                                  : (bits >> 13) - ((127 - 15) << 10));
}

// Draws the line through two normal numbers, and notes how far from it each byte's value is.
constexpr simd::Float8Widening widening_of(const FloatTable& table, bool to_half) {
  const auto wide = [&](std::uint32_t byte) {
    return to_half ? exact_half(table[byte]) : table[byte] >> 16;
  };
  simd::Float8Widening widening{};
  widening.scale = static_cast<std::uint16_t>(wide(0x41) - wide(0x40));
  widening.bias = static_cast<std::uint16_t>(wide(0x40) - 0x40U * widening.scale);
  for (std::uint32_t byte = 0; byte <= 0x80; ++byte) {
    const std::uint32_t on_line =
        (byte & 0x7f) * widening.scale + widening.bias + (byte << 8 & 0x8000);
    const unsigned index = simd::Float8Widening::correction_index(byte);
    widening.correction_low[index] = static_cast<std::uint8_t>(wide(byte) - on_line);
    widening.correction_high[index] = static_cast<std::uint8_t>((wide(byte) - on_line) >> 8);
  }
  return widening;
}

// For each of those dtypes, to bfloat16 and to float16.
constexpr auto float8_widenings = [] {
  std::array<std::array<simd::Float8Widening, 2>, signed_float8_count> all{};
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = {widening_of(minifloat_tables[i], false), widening_of(minifloat_tables[i], true)};
  }
  return all;
}();

std::size_t minifloat_index(DType dtype) {
  return static_cast<std::size_t>(dtype) - static_cast<std::size_t>(DType::float8_e5m2);
}

}  // namespace

const std::array<std::uint32_t, 256>& minifloat_values(DType dtype) {
  return minifloat_tables[minifloat_index(dtype)];
}

bool widens_directly(DType from, DType to) {
  return to == DType::bfloat16 ||
         (to == DType::float16 && minifloat_index(from) < signed_float8_count);
}

void widen_minifloats(DType from, const std::byte* in, std::size_t count, DType to,
                      std::byte* out) {
  const std::size_t index = minifloat_index(from);
  if (index < signed_float8_count) {
    return simd::active().widen_float8(in, count, out,
                                       float8_widenings[index][to == DType::float16 ? 1 : 0]);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits =
        static_cast<std::uint16_t>(minifloat_tables[index][static_cast<std::size_t>(in[i])] >> 16);
    std::memcpy(out + 2 * i, &bits, sizeof bits);
  }
}

}  // namespace tensorwire::detail::codec
