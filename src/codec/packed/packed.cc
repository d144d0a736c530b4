#include "tensorwire/packed.h"

#include "codec/packed/varint_decoder.h"
#include "codec/packed/varint_run.h"
#include "core/dtype_traits.h"

namespace tensorwire {

using namespace detail::codec;

namespace {

// `run` is valid varints. The field's type is not known, so all 64 bits of each count.
Status check_values_fit(Reader run, DType dtype) {
  if (dtype == DType::boolean || traits(dtype).size == 8) return {};
  const VarintFit fit{.dtype = dtype, .bits = traits(dtype).bits};
  const Reader start = run;
  while (!run.empty()) {
    const Bytes piece = run.piece();
    std::size_t whole = piece.size();
    while (whole != 0 && piece[whole - 1] >= std::byte{0x80}) --whole;
    run.advance(simd::active().find_wide_varint(piece.data(), whole, fit.bits));
    if (run.empty()) break;

    // The next varint is too wide, or the end of a slice cuts it.
    const Reader before = start.first(start.size() - run.size());
    const std::size_t offset = run.offset();
    std::uint64_t value = 0;
    run.read_varint(value);
    if (simd::fits_either_way(value, fit.bits)) continue;
    std::size_t index = 0;
    TW_TRY(count_varints(before, index));
    return fit.check(value, offset, index);
  }
  return {};
}

}  // namespace

Result<std::size_t> detail::decode_packed_bytes(const Input& payload, DType dtype,
                                                std::span<std::byte> out) {
  return guarded([&]() -> Result<std::size_t> {
    Reader run;
    TW_TRY(run.open(payload.slices()));
    const std::size_t capacity = out.size() / traits(dtype).size;
    const Reader start = run;
    auto decoded = decode_varint_run_exactly(run, dtype, out.data(), capacity);
    TW_TRY(decoded);
    TW_TRY(check_values_fit(start.first(start.size() - run.size()), dtype));
    if (run.empty()) return decoded;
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
