#include "codec/packed/varint_decoder.h"

#include <bit>
#include <cstring>

#include "codec/elements/kernel_choice.h"
#include "codec/wire/field.h"

namespace tensorwire::detail::codec {

VarintDecoder::VarintDecoder(ElementSink& sink)
    : sink_(sink),
      shift_(std::countr_zero(sink.coding().unit_size)),
      decode_(varint_decoder(sink.coding().dtype, sink.coding().unit_size)) {}

Status VarintDecoder::put(Reader run) {
  while (!run.empty() && !sink_.full()) {
    const Bytes piece = run.piece();
    const std::span<std::byte> room = sink_.room();
    const simd::Progress done =
        decode_(piece.data(), piece.size(), room.data(), room.size() >> shift_);
    run.advance(done.bytes);
    found_ += done.values;
    TW_TRY(sink_.commit(done.values << shift_));
    const bool stuck = done.bytes < piece.size() && done.values < room.size() >> shift_;
    if (stuck) TW_TRY(put_straddling(run));
  }
  return run.empty() ? Status() : count_varints(run, found_);
}

Status VarintDecoder::put_straddling(Reader& run) {
  const Reader start = run;
  const std::size_t size = sink_.coding().unit_size;
  std::uint64_t value = 0;
  if (!run.read_varint(value)) return bad_varint(start, max_varint_size, "a varint");
  if (decodes_to_bools(sink_.coding().dtype, size)) value = value != 0 ? 1 : 0;
  std::memcpy(sink_.room().data(), &value, size);
  ++found_;
  return sink_.commit(size);
}

Status count_varints(Reader run, std::size_t& count) {
  const simd::CountVarints count_whole = simd::active().count_varints;
  while (!run.empty()) {
    const Bytes piece = run.piece();
    const simd::Progress done = count_whole(piece.data(), piece.size());
    run.advance(done.bytes);
    count += done.values;
    if (done.bytes == piece.size()) continue;

    const Reader start = run;
    std::uint64_t straddling = 0;
    if (!run.read_varint(straddling)) return bad_varint(start, max_varint_size, "a varint");
    ++count;
  }
  return {};
}

}  // namespace tensorwire::detail::codec
