#include "codec/elements/minifloat.h"

#include <bit>
#include <cstddef>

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

}  // namespace

const std::array<std::uint32_t, 256>& minifloat_values(DType dtype) {
  return minifloat_tables[static_cast<std::size_t>(dtype) -
                          static_cast<std::size_t>(DType::float8_e5m2)];
}

}  // namespace tensorwire::detail::codec
