#define TENSORWIRE_PRIMITIVES "simd/avx2/primitives.h"

#include "simd/generic/bytes.h"
#include "simd/generic/convert.h"
#include "simd/generic/statistics.h"
#include "simd/generic/transpose.h"
#include "simd/generic/varint_decode.h"
#include "simd/generic/varint_encode.h"
#include "simd/generic/varint_size.h"
#include "simd/make_kernels.h"
#include "simd/sets.h"

namespace tensorwire::simd {

constinit const Kernels avx2_kernels = TENSORWIRE_MAKE_KERNELS("avx2", avx2, crc32c_by_instruction);

}  // namespace tensorwire::simd
