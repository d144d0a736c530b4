#include "codec/elements/checksum.h"

#include <algorithm>

namespace tensorwire::detail::codec {
namespace {

// With its source, a piece fits the second-level cache.
constexpr std::size_t summed_piece_size = std::size_t{192} << 10;

// Of two polynomials, modulo a third. The top bit is the constant term.
std::uint32_t multiply_polynomials(std::uint32_t a, std::uint32_t b, std::uint32_t modulus) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1, b = b >> 1 ^ (b & 1) * modulus) product ^= (a >> 31) * b;
  return product;
}

}  // namespace

// A CRC is linear, and each byte that follows multiplies it by x^8.
void Checksum::join(std::uint32_t later, std::size_t size) {
  std::uint32_t power = 1U << (31 - 8);
  for (; size != 0 && value != 0; size >>= 1) {
    if ((size & 1) != 0) value = multiply_polynomials(value, power, reflected_polynomial);
    power = multiply_polynomials(power, power, reflected_polynomial);
  }
  value ^= later;
}

Status SummingSink::put(Bytes bytes) {
  while (!bytes.empty()) {
    const Bytes piece = bytes.first(std::min(bytes.size(), summed_piece_size));
    checksum_.add(piece);
    TW_TRY(next_.put(piece));
    bytes = bytes.subspan(piece.size());
  }
  return {};
}

std::span<std::byte> SummingSink::room() {
  const std::span<std::byte> whole = next_.room();
  return whole.first(std::min(whole.size(), summed_piece_size));
}

Status SummingSink::commit(std::size_t size) {
  checksum_.add(next_.room().first(size));
  return next_.commit(size);
}

}  // namespace tensorwire::detail::codec
