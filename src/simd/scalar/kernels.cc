#include "simd/make_kernels.h"
#include "simd/scalar/bytes.h"
#include "simd/scalar/convert.h"
#include "simd/scalar/crc32c.h"
#include "simd/scalar/statistics.h"
#include "simd/scalar/transpose.h"
#include "simd/scalar/varint.h"
#include "simd/sets.h"

namespace tensorwire::simd {

constinit const Kernels scalar_kernels = TENSORWIRE_MAKE_KERNELS("scalar", scalar, scalar::crc32c);

}  // namespace tensorwire::simd
