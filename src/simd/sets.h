#pragma once

#include "simd/kernels.h"

// Each set is defined in its own folder. Only those for the target's CPU family are built.
namespace tensorwire::simd {

extern const Kernels scalar_kernels;
extern const Kernels sse42_kernels;
extern const Kernels avx2_kernels;
extern const Kernels neon_kernels;

/// `set`, with kernels of its own where they are faster. Only a CPU that can run them may call
/// this.
Kernels avx512_kernels(Kernels set);

/// With SSE4.2, or Arm's CRC extension.
std::uint32_t crc32c_by_instruction(std::uint32_t crc, const std::byte* in, std::size_t size);
/// With AVX2 and VPCLMULQDQ.
std::uint32_t crc32c_by_folding(std::uint32_t crc, const std::byte* in, std::size_t size);
void shorten_for_crc32(std::uint32_t crc, const std::byte* in, std::size_t size, std::byte* out);

}  // namespace tensorwire::simd
