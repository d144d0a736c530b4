#include "codec/packed/varint_decoder.h"

#include <bit>
#include <cstring>

#include "codec/elements/kernel_choice.h"
#include "codec/wire/field.h"
#include "simd/scalar/varint.h"

namespace tensorwire::detail::codec {

Status VarintFit::check(std::uint64_t value, std::size_t offset, std::size_t index) const {
  const auto number =
      is_int32 ? static_cast<std::int32_t>(value) : static_cast<std::int64_t>(value);
  if (bits == 0 || simd::fits_either_way(static_cast<std::uint64_t>(number), bits)) return {};
  const bool is_packed = bits != traits(dtype).bits;
  Error error =
      fail(ErrorCode::lossy, offset, "expected values that fit ", is_packed ? "a byte of " : "",
           dtype, ", found ", number, is_packed ? " at value " : " at element ", index);
  if (!can_be_lenient) return error;
  return extended(std::move(error), "; ", Option::lenient, " keeps its low bits");
}

// The kernel judges all 64 bits, so in an int32 field the varint that it found may still fit.
Status VarintFit::check_from(Bytes varints, std::size_t wide, std::size_t offset,
                             std::size_t first_index) const {
  std::size_t index = first_index + simd::active().count_varints(varints.data(), wide).values;
  std::uint64_t value = 0;
  while (wide != varints.size()) {
    const std::size_t length =
        simd::scalar::read_varint(&varints[wide], varints.size() - wide, value);
    TW_TRY(check(value, offset + wide, index++));
    wide += length;
  }
  return {};
}

VarintDecoder::VarintDecoder(ElementSink& sink, VarintFit fit)
    : sink_(sink),
      fit_(fit),
      shift_(std::countr_zero(sink.coding().unit_size)),
      decode_(varint_decoder(sink.coding().dtype, sink.coding().unit_size, fit.is_in_kernel())) {}

Status VarintDecoder::put(Reader run) {
  while (!run.empty() && !sink_.full()) {
    const Bytes piece = run.piece();
    const std::span<std::byte> room = sink_.room();
    const simd::Progress done =
        decode_(piece.data(), piece.size(), room.data(), room.size() >> shift_);
    TW_TRY(fit_.check(piece.first(done.bytes), run.offset(), found_));
    run.advance(done.bytes);
    found_ += done.values;
    TW_TRY(sink_.commit(done.values << shift_));
    const bool stuck = done.bytes < piece.size() && done.values < room.size() >> shift_;
    if (stuck) TW_TRY(put_straddling(run));
  }
  return run.empty() ? Status() : count_varints(run, found_);
}

// For a varint that the kernel left: one that the end of a slice cuts, or one with a fault.
Status VarintDecoder::put_straddling(Reader& run) {
  const Reader start = run;
  const std::size_t size = sink_.coding().unit_size;
  std::uint64_t value = 0;
  if (!run.read_varint(value)) return bad_varint(start, max_varint_size, "a varint");
  TW_TRY(fit_.check(value, start.offset(), found_));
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
