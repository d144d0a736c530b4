#include "tensorwire/packed.h"

#include "codec/packed/varint_decoder.h"
#include "codec/packed/varint_run.h"
#include "core/dtype_traits.h"

namespace tensorwire {

using namespace detail::codec;

Result<std::size_t> detail::decode_packed_bytes(const Input& payload, DType dtype,
                                                std::span<std::byte> out) {
  return guarded([&]() -> Result<std::size_t> {
    Reader run;
    TW_TRY(run.open(payload.slices()));
    const std::size_t capacity = out.size() / traits(dtype).size;
    auto decoded = decode_varint_run_exactly(run, dtype, out.data(), capacity);
    if (!decoded || run.empty()) return decoded;
    std::size_t count = capacity;
    TW_TRY(count_varints(run, count));
    return fail(ErrorCode::buffer_too_small, run.offset(), "expected room for ", count,
                " values, found room for ", capacity);
  });
}

std::size_t detail::packed_size_of_bytes(DType dtype, Bytes values) noexcept {
  return VarintEncoder(dtype).size(values.data(), values.size() / traits(dtype).size);
}

Result<std::size_t> detail::encode_packed_bytes(DType dtype, Bytes values,
                                                std::span<std::byte> out) {
  return guarded([&]() -> Result<std::size_t> {
    const std::size_t size = packed_size_of_bytes(dtype, values);
    if (size > out.size()) {
      return fail(ErrorCode::buffer_too_small, 0, "expected room for ", size,
                  " bytes, found room for ", out.size());
    }
    return VarintEncoder(dtype).encode(values.data(), values.size() / traits(dtype).size,
                                       out.data(), size);
  });
}

Result<std::size_t> count_packed(Input payload) {
  return guarded([&]() -> Result<std::size_t> {
    Reader run;
    TW_TRY(run.open(payload.slices()));
    std::size_t count = 0;
    TW_TRY(count_varints(run, count));
    return count;
  });
}

}  // namespace tensorwire
