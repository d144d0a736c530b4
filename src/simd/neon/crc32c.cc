#include "simd/generic/crc32c.h"

#include <arm_acle.h>

#include "simd/sets.h"

namespace tensorwire::simd {
namespace {

struct CrcInstruction {
  static std::uint32_t add(std::uint32_t crc, std::uint64_t value) { return __crc32cd(crc, value); }
  static std::uint32_t add(std::uint32_t crc, std::uint32_t value) { return __crc32cw(crc, value); }
  static std::uint32_t add(std::uint32_t crc, std::uint16_t value) { return __crc32ch(crc, value); }
  static std::uint32_t add(std::uint32_t crc, std::uint8_t value) { return __crc32cb(crc, value); }
};

}  // namespace

std::uint32_t crc32c_by_instruction(std::uint32_t crc, const std::byte* in, std::size_t size) {
  return crc32c_in_three_streams<CrcInstruction>(crc, in, size);
}

}  // namespace tensorwire::simd
