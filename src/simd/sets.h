#pragma once

#include "simd/kernels.h"

// Each set is defined in its own folder. Only those for the target's CPU family are built.
namespace tensorwire::simd {

extern const Kernels scalar_kernels;
extern const Kernels sse42_kernels;
extern const Kernels avx2_kernels;
extern const Kernels neon_kernels;

}  // namespace tensorwire::simd
