#include "simd/generic/crc32c.h"

#include "simd/sets.h"
#include "simd/x86/crc_instruction.h"

namespace tensorwire::simd {

std::uint32_t crc32c_by_instruction(std::uint32_t crc, const std::byte* in, std::size_t size) {
  return crc32c_in_three_streams<x86::CrcInstruction>(crc, in, size);
}

}  // namespace tensorwire::simd
