#include "codec/tensor_proto/decode/fill.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "codec/elements/element_sink.h"
#include "codec/elements/kernel_choice.h"
#include "codec/tensor_proto/decode/external_data.h"
#include "simd/kernels.h"

namespace tensorwire::detail {
namespace {

Status put_bytes(const Plan& plan, ElementSink& sink) {
  return for_each_run(plan.wire, plan.field, plan.runs, [&](Reader run) -> Status {
    while (!run.empty()) {
      const Bytes piece = run.piece();
      TW_TRY(sink.put(piece));
      run.advance(piece.size());
    }
    return {};
  });
}

Status put_external_bytes(const Plan& plan, ElementSink& sink) {
  const auto data = open_external_data(plan);
  TW_TRY(data);
  return sink.put_file(data->file, data->offset);
}

class VarintDecoder {
 public:
  VarintDecoder(const Plan& plan, ElementSink& sink)
      : sink_(sink),
        shift_(std::countr_zero(sink.unit_size())),
        bools_(decodes_to_bools(plan.wire_dtype, sink.unit_size())),
        decode_(varint_decoder(plan.wire_dtype, sink.unit_size())) {}

  /// The values met, surplus ones included.
  std::size_t found() const { return found_; }

  Status put(Reader run) {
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

 private:
  Status put_straddling(Reader& run) {
    const Reader start = run;
    std::uint64_t value = 0;
    if (!run.read_varint(value)) return bad_varint(start, max_varint_size, "a varint");
    if (bools_) value = value != 0 ? 1 : 0;
    std::memcpy(sink_.room().data(), &value, sink_.unit_size());
    ++found_;
    return sink_.commit(sink_.unit_size());
  }

  ElementSink& sink_;
  int shift_;
  bool bools_;
  simd::DecodeVarints decode_;
  std::size_t found_ = 0;
};

Status put_varints(const Plan& plan, ElementSink& sink) {
  VarintDecoder decoder(plan, sink);
  TW_TRY(for_each_run(plan.wire, plan.field, plan.runs,
                      [&](const Reader& run) { return decoder.put(run); }));
  const std::size_t found = decoder.found();
  const bool wrong = plan.rules().exact_count ? found != plan.unit_count()
                                              : found > plan.count && !plan.options->lenient;
  return wrong ? Status(wrong_count(plan, found)) : Status();
}

void repeat_last(const Plan& plan, std::byte* out, std::size_t written) {
  const std::size_t size = traits(plan.dtype).size;
  std::array<std::byte, 16> last{};
  if (written != 0) std::memcpy(last.data(), out + (written - 1) * size, size);
  simd::active().fill(last.data(), size, out + written * size, plan.count - written);
}

[[gnu::noinline]] Status fill_through_sink(const Plan& plan, std::byte* out, Filled& filled) {
  ElementSink sink(plan, out);
  if (plan.external) {
    TW_TRY(put_external_bytes(plan, sink));
  } else if (plan.field_rule().role == Role::varints) {
    TW_TRY(put_varints(plan, sink));
  } else {
    TW_TRY(put_bytes(plan, sink));
  }
  TW_TRY(sink.flush());
  filled.repeated = sink.written() < plan.count;
  if (filled.repeated) repeat_last(plan, out, sink.written());
  return {};
}

}  // namespace

Status fill(const Plan& plan, std::byte* out, Filled& filled) {
  if (plan.dtype == DType::string) return fill_strings(plan, out, filled);
  const std::size_t size = plan.decoded_bytes;
  filled.bytes = Bytes(out, size);

  // Most tensors are small, and one copy is all there is to do for them.
  const Bytes first = plan.runs.first.buffered();
  if (first.size() == size && size < simd::stream_threshold && units_are_final(plan) &&
      plan.field_rule().role != Role::varints) {
    simd::active().copy(first.data(), size, out);
    return {};
  }
  return fill_through_sink(plan, out, filled);
}

}  // namespace tensorwire::detail
