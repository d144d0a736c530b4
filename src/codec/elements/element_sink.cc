#include "codec/elements/element_sink.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "codec/elements/byte_order.h"
#include "codec/elements/kernel_choice.h"
#include "codec/elements/sub_byte.h"
#include "simd/kernels.h"

namespace tensorwire::detail::codec {

ElementSink::ElementSink(const Coding& coding, Target target, const Placement& to,
                         std::size_t count, const Whereabouts& where, std::size_t first,
                         Underflow* parts)
    : coding_(coding),
      cast_(coding.dtype, target),
      parts_(parts),
      to_(to),
      where_(where),
      element_size_(traits(target.dtype).size),
      direct_(coding.is_final() && !cast_.changes()),
      first_(first),
      end_(first + count),
      next_(first),
      bytes_wanted_(coding.byte_size(count)) {
  if (to.is_contiguous()) [[likely]] {
    window_ = {to.data + first * element_size_, count * element_size_};
    return;
  }
  const std::size_t size =
      std::min(count, scatter_tile_elements(to, element_size_)) * element_size_;
  if (size > small_tile_.size()) large_tile_ = std::make_unique_for_overwrite<std::byte[]>(size);
  window_ = {large_tile_ ? large_tile_.get() : small_tile_.data(), size};
}

std::span<std::byte> ElementSink::room() {
  const std::span free =
      direct_ ? window_.subspan(window_used_) : std::span(block_).subspan(bytes_held_);
  return free.first(std::min(free.size(), bytes_wanted_));
}

Status ElementSink::commit(std::size_t size) {
  bytes_wanted_ -= size;
  if (direct_) {
    fill_window(size);
    return {};
  }
  bytes_held_ += size;
  if (bytes_held_ < block_size) return {};
  return finish(block_.data(), std::exchange(bytes_held_, 0) / coding_.unit_size);
}

Status ElementSink::put(Bytes units) {
  units = units.first(std::min(units.size(), bytes_wanted_));
  bytes_wanted_ -= units.size();
  if (direct_) {
    put_final(units);
    return {};
  }

  // Only a unit that a slice's end cuts in two has to be put together in the block.
  const std::size_t unit_size = coding_.unit_size;
  const auto hold = [&](std::size_t size) {
    std::copy_n(units.data(), size, block_.data() + bytes_held_);
    bytes_held_ += size;
    units = units.subspan(size);
  };
  if (bytes_held_ != 0) {
    hold(std::min(units.size(), round_up(bytes_held_, unit_size) - bytes_held_));
    if (bytes_held_ % unit_size != 0) return {};
    TW_TRY(finish(block_.data(), std::exchange(bytes_held_, 0) / unit_size));
  }
  const std::size_t whole = units.size() / unit_size;
  TW_TRY(finish(units.data(), whole));
  units = units.subspan(whole * unit_size);
  hold(units.size());
  return {};
}

Status ElementSink::flush() {
  if (!direct_) TW_TRY(finish(block_.data(), std::exchange(bytes_held_, 0) / coding_.unit_size));
  const std::size_t count = std::exchange(window_used_, 0) >> std::countr_zero(element_size_);
  if (to_.is_contiguous()) {
    next_ += count;
  } else {
    scatter_next(window_.data(), count * element_size_);
  }
  if (Status settled = whole_.settle(); !settled) return at_offset(std::move(settled).error());
  return {};
}

Error ElementSink::at_offset(Error error) const {
  error.offset = where_.offset;
  return error;
}

void ElementSink::repeat_last() {
  const simd::Fill fill = simd::active().fill;
  if (to_.is_contiguous()) {
    std::byte* const out = to_.data + next_ * element_size_;
    if (next_ != first_) std::memcpy(last_.data(), out - element_size_, element_size_);
    return fill(last_.data(), element_size_, out, end_ - next_);
  }
  const std::size_t step = window_.size() / element_size_;
  fill(last_.data(), element_size_, window_.data(), step);
  for (std::size_t at = next_; at < end_; at += step) {
    scatter(window_.data(), element_size_, at, std::min(step, end_ - at), to_);
  }
}

void ElementSink::put_final(Bytes elements) {
  if (to_.is_contiguous()) [[likely]] {
    simd::payload_copier(window_.size())(elements.data(), elements.size(),
                                         window_.data() + window_used_);
    window_used_ += elements.size();
    return;
  }
  while (!elements.empty()) {
    std::size_t size = std::min(elements.size(), window_.size() - window_used_);
    if (size < window_.size()) {
      std::memcpy(window_.data() + window_used_, elements.data(), size);
      fill_window(size);
    } else {
      size = elements.size() / size * size;  // whole tiles need no gathering
      scatter_next(elements.data(), size);
    }
    elements = elements.subspan(size);
  }
}

void ElementSink::fill_window(std::size_t size) {
  window_used_ += size;
  if (to_.is_contiguous() || window_used_ < window_.size()) return;
  scatter_next(window_.data(), std::exchange(window_used_, 0));
}

void ElementSink::scatter_next(const std::byte* elements, std::size_t size) {
  if (size == 0) return;
  const std::size_t count = size / element_size_;
  scatter(elements, element_size_, std::exchange(next_, next_ + count), count, to_);
  std::memcpy(last_.data(), elements + size - element_size_, element_size_);
}

Status ElementSink::finish(const std::byte* units, std::size_t count) {
  if (coding_.is_final()) return place(units, count);
  const std::size_t stored_size = traits(coding_.dtype).size;
  const std::size_t step = block_size / (stored_size * coding_.per_unit);
  const bool goes_straight = !cast_.changes() && to_.is_contiguous();
  alignas(64) std::array<std::byte, block_size> made;

  for (std::size_t done = 0; done < count; done += step) {
    const std::byte* const in = units + done * coding_.unit_size;
    const std::size_t left = end_ - next_ - window_used_ / element_size_;
    const std::size_t elements = std::min(std::min(step, count - done) * coding_.per_unit, left);
    TW_TRY(
        make_elements(in, elements, goes_straight ? window_.data() + window_used_ : made.data()));
    if (goes_straight) {
      window_used_ += elements * element_size_;
    } else {
      TW_TRY(place(made.data(), elements));
    }
  }
  return {};
}

// Casts elements of the stored dtype into the window.
Status ElementSink::place(const std::byte* elements, std::size_t count) {
  const int shift = std::countr_zero(element_size_);
  while (count != 0) {
    const std::size_t step = std::min(count, (window_.size() - window_used_) >> shift);
    const std::size_t index = next_ + (window_used_ >> shift);
    Status cast = cast_.apply(elements, step, window_.data() + window_used_, index,
                              parts_ != nullptr ? parts_ : &whole_, &to_);
    if (!cast) return at_offset(std::move(cast).error());
    fill_window(step << shift);
    elements += step * traits(coding_.dtype).size;
    count -= step;
  }
  return {};
}

Status ElementSink::make_elements(const std::byte* units, std::size_t count, std::byte* out) const {
  const DTypeTraits& type = traits(coding_.dtype);
  if (coding_.zigzag) {
    undo_zigzag(type.size, units, count, out);
  } else if (!type.is_sub_byte()) {
    swap_byte_order(type.alignment(), units, count * type.size, out);
  } else if (coding_.dtype != DType::boolean) {
    unpack_elements(coding_.dtype, coding_.per_unit, units, count, out);
  } else if (coding_.bools == BoolRule::nonzero) {
    integers_to_bools(coding_.unit_size, units, count, out);
  } else {
    const std::size_t bad = find_bad_element(DType::boolean, units, count);
    if (bad != count) {
      return bad_bool(where_, next_ + window_used_ / element_size_ + bad, units[bad]);
    }
    simd::active().copy(units, count, out);
  }
  return {};
}

Error bad_bool(const Whereabouts& where, std::size_t index, std::byte found) {
  return fail(ErrorCode::invalid_tensor, where.first_value + index, "expected a bool, 0 or 1, in ",
              where.name, ", found ", static_cast<int>(found), " at element ", index);
}

}  // namespace tensorwire::detail::codec
