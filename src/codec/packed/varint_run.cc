#include "codec/packed/varint_run.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "codec/elements/kernel_choice.h"
#include "codec/packed/varint_decoder.h"
#include "core/dtype_traits.h"

namespace tensorwire::detail::codec {

Result<std::size_t> decode_varint_run(Reader& run, DType dtype, std::byte* out,
                                      std::size_t capacity) {
  const std::size_t size = traits(dtype).size;
  const simd::DecodeVarints decode = varint_decoder(dtype, size);
  std::size_t count = 0;
  while (!run.empty() && count < capacity) {
    const Bytes piece = run.piece();
    const simd::Progress done =
        decode(piece.data(), piece.size(), out + count * size, capacity - count);
    run.advance(done.bytes);
    count += done.values;
    if (done.bytes == piece.size() || count == capacity) continue;

    const Reader start = run;
    std::uint64_t straddling = 0;
    if (!run.read_varint(straddling)) return bad_varint(start, max_varint_size, "a varint");
    if (dtype == DType::boolean) straddling = straddling != 0 ? 1 : 0;
    std::memcpy(out + count++ * size, &straddling, size);
  }
  return count;
}

// A kernel writes at most a block or two of elements past its last. So only the tail has to be
// counted first: its 400 or more values cover whatever was written past those before it.
Result<std::size_t> decode_varint_run_exactly(Reader& run, DType dtype, std::byte* out,
                                              std::size_t capacity) {
  constexpr std::size_t tail_size = 4096;
  std::size_t count = 0;
  if (run.size() > 2 * tail_size) {
    Reader tail = run;
    tail.skip(run.size() - tail_size);
    std::uint64_t cut_in_two = 0;
    tail.read_varint(cut_in_two);
    Reader head = run.first(run.size() - tail.size());
    const auto decoded = decode_varint_run(head, dtype, out, capacity);
    TW_TRY(decoded);
    count = *decoded;
    run.skip(head.offset() - run.offset());
    if (count == capacity) return count;
  }
  std::size_t left = 0;
  TW_TRY(count_varints(run, left));
  const auto decoded = decode_varint_run(run, dtype, out + count * traits(dtype).size,
                                         std::min(left, capacity - count));
  TW_TRY(decoded);
  return count + *decoded;
}

VarintEncoder::VarintEncoder(DType dtype) {
  const std::size_t source = varint_source(dtype, 1);
  size = simd::active().varints_size[source];
  encode = simd::active().encode_varints[source];
}

}  // namespace tensorwire::detail::codec
