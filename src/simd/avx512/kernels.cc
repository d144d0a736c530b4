#include "simd/avx512/varint_decode.h"
#include "simd/avx512/varint_encode.h"
#include "simd/avx512/varint_size.h"
#include "simd/make_kernels.h"
#include "simd/sets.h"

namespace tensorwire::simd {

// The kernels that stay wait for memory, not for instructions. Nor does any writer give a bool more
// than one byte.
Kernels avx512_kernels(Kernels set) {
  constexpr DecodeVarints decoders[] = {
      avx512::decode_varints<std::uint8_t>, avx512::decode_varints<std::uint16_t>,
      avx512::decode_varints<std::uint32_t>, avx512::decode_varints<std::uint64_t>};
  constexpr VarintsSize sizes[] = TENSORWIRE_EACH_SOURCE(avx512::varints_size);
  constexpr EncodeVarints encoders[] = TENSORWIRE_EACH_SOURCE(avx512::encode_varints);
  set.name = "avx512";
  __builtin_memcpy(set.decode_varints, decoders, sizeof decoders);
  set.decode_fitting_varints[0] = avx512::decode_varints<std::uint8_t, true>;
  set.decode_fitting_varints[1] = avx512::decode_varints<std::uint16_t, true>;
  __builtin_memcpy(set.varints_size, sizes, sizeof sizes);
  __builtin_memcpy(set.encode_varints, encoders, sizeof encoders);
  return set;
}

}  // namespace tensorwire::simd
