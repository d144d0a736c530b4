#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "io/byte_source.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {

/// A 32-bit CRC of the bytes so far.
struct Checksum {
  static Checksum crc32c() { return {simd::active().crc32c, 0x82f63b78}; }

  void add(Bytes bytes) { value = extend(value, bytes.data(), bytes.size()); }

  /// Adds `size` bytes whose own checksum is `later`, as when threads have shared the reading.
  void join(std::uint32_t later, std::size_t size);

  simd::Crc32c extend;
  std::uint32_t reflected_polynomial;
  std::uint32_t value = 0;
};

/// What TensorFlow's files store in place of a CRC-32C.
constexpr std::uint32_t masked_crc(std::uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }

/// Passes bytes on, and sums each piece while it is in the cache. It borrows both.
class SummingSink final : public ByteSink {
 public:
  SummingSink(ByteSink& next, Checksum& checksum) : next_(next), checksum_(checksum) {}

  Status put(Bytes bytes) override;
  std::span<std::byte> room() override;
  Status commit(std::size_t size) override;

 private:
  ByteSink& next_;
  Checksum& checksum_;
};

}  // namespace tensorwire::detail::codec
