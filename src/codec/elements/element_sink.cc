#include "codec/elements/element_sink.h"

#include <algorithm>

#include "codec/elements/kernel_choice.h"
#include "codec/elements/sub_byte.h"
#include "simd/kernels.h"

namespace tensorwire::detail {
namespace {

std::size_t unit_size_of(const Plan& plan) {
  const bool int32_bools =
      plan.wire_dtype == DType::boolean && plan.rules().bools_are_integers && !plan.is_raw();
  return int32_bools ? 4 : traits(plan.wire_dtype).size;
}

}  // namespace

ElementSink::ElementSink(const Plan& plan, std::byte* out)
    : plan_(plan),
      out_(out),
      cast_(plan.wire_dtype, plan.dtype),
      unit_size_(unit_size_of(plan)),
      repacks_(traits(plan.wire_dtype).is_sub_byte()),
      direct_(units_are_final(plan)),
      bytes_wanted_(plan.unit_count() * unit_size_) {}

std::span<std::byte> ElementSink::room() {
  if (direct_) return {out_ + bytes_held_, bytes_wanted_};
  return {block_.data() + bytes_held_, std::min(bytes_wanted_, block_size - bytes_held_)};
}

Status ElementSink::commit(std::size_t size) {
  bytes_held_ += size;
  bytes_wanted_ -= size;
  return !direct_ && bytes_held_ == block_size ? flush() : Status();
}

Status ElementSink::put(Bytes units) {
  units = units.first(std::min(units.size(), bytes_wanted_));
  if (direct_) {
    payload_copier(plan_.runs.bytes)(units.data(), units.size(), room().data());
    return commit(units.size());
  }

  // Only a unit that a slice's end cuts in two has to be put together in the block.
  const auto hold = [&](std::size_t size) {
    std::copy_n(units.data(), size, block_.data() + bytes_held_);
    bytes_held_ += size;
    units = units.subspan(size);
  };
  bytes_wanted_ -= units.size();
  if (bytes_held_ != 0) {
    hold(std::min(units.size(), unit_size_ - bytes_held_));
    if (bytes_held_ < unit_size_) return {};
    TW_TRY(flush());
  }
  const std::size_t whole = units.size() / unit_size_;
  TW_TRY(finish(units.data(), whole));
  units = units.subspan(whole * unit_size_);
  hold(units.size());
  return {};
}

Status ElementSink::put_file(const File& file, std::size_t offset) {
  while (!full()) {
    const std::span<std::byte> next = room();
    TW_TRY(file.read_at(offset, next));
    TW_TRY(commit(next.size()));
    offset += next.size();
  }
  return {};
}

Status ElementSink::flush() {
  if (direct_) {
    written_ = bytes_held_ >> std::countr_zero(unit_size_);
    return {};
  }
  return finish(block_.data(), std::exchange(bytes_held_, 0) / unit_size_);
}

Status ElementSink::finish(const std::byte* units, std::size_t count) {
  const std::size_t per_unit = plan_.rules().elements_per_unit(plan_.wire_dtype);
  const std::size_t step = repacks_ ? block_size / per_unit : count;
  alignas(64) std::array<std::byte, block_size> unpacked;

  for (std::size_t done = 0; done < count; done += step) {
    const std::byte* in = units + done * unit_size_;
    const std::size_t elements =
        std::min(std::min(step, count - done) * per_unit, plan_.count - written_);
    std::byte* const out = out_ + written_ * traits(plan_.dtype).size;
    if (repacks_) TW_TRY(make_elements(in, elements, cast_.changes() ? unpacked.data() : out));
    if (cast_.changes()) {
      Status converted = cast_.apply(repacks_ ? unpacked.data() : in, elements, out, written_);
      if (!converted) {
        Error error = std::move(converted).error();
        error.offset = plan_.runs.offset;
        return error;
      }
    }
    written_ += elements;
  }
  return {};
}

Status ElementSink::make_elements(const std::byte* units, std::size_t count, std::byte* out) const {
  const DType dtype = plan_.wire_dtype;
  if (dtype != DType::boolean) {
    unpack_elements(dtype, plan_.rules().elements_per_unit(dtype), units, count, out);
  } else if (plan_.rules().bools_are_integers) {
    integers_to_bools(unit_size_, units, count, out);
  } else {
    const std::size_t bad = find_bad_element(dtype, units, count);
    if (bad != count) return bad_bool(plan_, written_ + bad, units[bad]);
    simd::active().copy(units, count, out);
  }
  return {};
}

Error bad_bool(const Plan& plan, std::size_t index, std::byte found) {
  return fail(ErrorCode::invalid_tensor, plan.runs.first.offset() + index,
              "expected a bool, 0 or 1, in ", plan.field_rule().name, ", found ",
              static_cast<int>(found), " at element ", index);
}

}  // namespace tensorwire::detail
