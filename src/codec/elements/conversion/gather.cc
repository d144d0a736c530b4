#include "codec/elements/conversion/gather.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <new>

#include "codec/elements/kernel_choice.h"
#include "codec/elements/sub_byte.h"
#include "core/dtype_traits.h"

namespace tensorwire::detail::codec {
namespace {

constexpr std::size_t most_planes = 4;

std::ptrdiff_t gather_offset(std::size_t index, std::ptrdiff_t stride) {
  return static_cast<std::ptrdiff_t>(index) * stride;
}

std::byte* gather_scratch(Memory& memory, std::size_t size) {
  if (capacity_of(memory) < size) {
    auto fresh = allocate_memory(size);
    if (!fresh) throw std::bad_alloc();
    memory = std::move(*fresh);
  }
  return memory.get();
}

// No kernel takes the 16 bytes of a complex128.
void gather_matrix(std::size_t size, const std::byte* in, std::ptrdiff_t in_stride,
                   std::size_t rows, std::size_t columns, std::byte* out, std::size_t out_stride) {
  if (size <= 8) {
    simd::active().transpose[std::countr_zero(size)](in, in_stride, rows, columns, out,
                                                     static_cast<std::ptrdiff_t>(out_stride));
    return;
  }
  constexpr std::size_t wide = 16;
  constexpr std::size_t stretch = 32;
  for (std::size_t first = 0; first < rows; first += stretch) {
    for (std::size_t column = 0; column < columns; ++column) {
      for (std::size_t row = first; row < std::min(rows, first + stretch); ++row) {
        std::memcpy(out + column * out_stride + row * wide,
                    in + gather_offset(row, in_stride) + column * wide, wide);
      }
    }
  }
}

// The same elements with the axes in the order in which memory has them.
StridedView in_memory_order(const StridedView& view) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < view.shape().rank(); ++axis) {
    if (view.shape()[axis] != 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::greater(),
                    [&](std::size_t axis) { return std::abs(view.strides()[axis]); });
  Shape shape;
  Shape strides;
  for (const std::size_t axis : axes) {
    shape.push_back(view.shape()[axis]);
    strides.push_back(view.strides()[axis]);
  }
  return *StridedView::of(view.dtype(), std::move(shape), std::move(strides), view.data());
}

}  // namespace

Gather::Gather(const StridedView& view) : view_(view), element_size_(traits(view.dtype()).size) {
  axes_.reserve(view.shape().rank());
  std::size_t inner_count = 1;
  for (std::size_t i = view.shape().rank(); i-- != 0;) {
    const auto size = static_cast<std::size_t>(view.shape()[i]);
    if (size == 1) continue;
    const std::ptrdiff_t stride = gather_offset(element_size_, view.strides()[i]);
    if (!axes_.empty() && stride == gather_offset(axes_.back().size, axes_.back().in_stride)) {
      axes_.back().size *= size;
    } else {
      axes_.push_back({size, stride, inner_count});
    }
    inner_count *= size;
  }
  if (axes_.empty()) axes_.push_back({1, 0, 1});
  std::ranges::reverse(axes_);
}

Status Gather::check_sub_byte_elements() {
  if (!traits(dtype()).is_sub_byte()) return {};
  const std::size_t total = shape().element_count();
  for (std::size_t first = 0; first < total; first += longest_run) {
    const std::size_t count = std::min(longest_run, total - first);
    TW_TRY(codec::check_sub_byte_elements(dtype(), {run(first, count), count}, first));
  }
  return {};
}

Status Gather::look_ahead(Cast& cast) {
  // The first few elements nearly always settle it, and are not worth a band.
  alignas(8) std::array<std::byte, 256> few;
  return cast.look_ahead(
      shape().element_count(), [&](std::size_t first, std::size_t count) -> const std::byte* {
        if (count * element_size_ > few.size()) return run(first, count);
        static_cast<void>(copy(first, count, Cast(dtype(), dtype()), few.data()));
        return few.data();
      });
}

// Whether any element fails is found without transposing. Only an error needs row-major order.
Status Gather::check(const Cast& cast) {
  if (!cast.can_fail()) return {};
  const StridedView sorted = in_memory_order(view_);
  if (sorted.is_row_major() &&
      cast.surely_holds(static_cast<const std::byte*>(sorted.data()), shape().element_count()))
    return {};
  Gather in_memory(sorted);
  alignas(64) std::array<std::byte, longest_run * sizeof(double)> block;
  const std::size_t total = shape().element_count();
  std::size_t first = 0;
  while (first < total &&
         in_memory.copy(first, std::min(longest_run, total - first), cast, block.data())) {
    first += longest_run;
  }
  if (first >= total) return {};
  for (first = 0; first < total; first += longest_run) {
    const std::size_t count = std::min(longest_run, total - first);
    TW_TRY(cast.apply(run(first, count), count, block.data(), first));
  }
  return {};
}

bool Gather::copy(std::size_t first, std::size_t count, const Cast& cast, std::byte* out) {
  failed_ = false;
  if (count != 0)
    copy_range(0, static_cast<const std::byte*>(view_.data()), first, count, cast, out);
  return !failed_;
}

void Gather::apply(const Cast& cast, const std::byte* in, std::size_t count, std::byte* out) {
  failed_ = failed_ || !cast.apply(in, count, out, 0);
}

// A band is whole rows if it can be, and enough of them to use several lines of each column.
const std::byte* Gather::run(std::size_t first, std::size_t count) {
  if (first < band_first_ || first + count > band_first_ + band_count_) {
    constexpr std::size_t smallest_band = std::size_t{64} << 10;
    constexpr std::size_t largest_band = std::size_t{1} << 20;
    constexpr std::size_t column_bytes = 256;
    const std::size_t total = shape().element_count();
    const std::size_t row = axes_.front().inner_count;
    std::size_t length =
        std::clamp(saturating_multiply(row, column_bytes), smallest_band, largest_band) /
        element_size_;
    const std::size_t unit = 2 * row + longest_run <= length ? row : 1;
    length = std::min(length / unit * unit, total);
    const std::size_t end = round_up(first + count, unit);
    const std::size_t start =
        first < band_first_ ? end - std::min(end, length) : first / unit * unit;
    band_count_ = 0;
    const std::size_t taken = std::min(length, total - start);
    static_cast<void>(
        copy(start, taken, Cast(dtype(), dtype()), gather_scratch(band_, length * element_size_)));
    band_first_ = start;
    band_count_ = taken;
  }
  return band_.get() + (first - band_first_) * element_size_;
}

// A range is the end of one step along an axis, whole steps, and the start of another.
void Gather::copy_range(std::size_t axis, const std::byte* in, std::size_t first, std::size_t count,
                        const Cast& cast, std::byte* out) {
  const std::size_t step = axes_[axis].inner_count;
  while (count != 0) {
    const std::byte* const start = in + gather_offset(first / step, axes_[axis].in_stride);
    std::size_t done = count / step * step;
    if (first % step == 0 && done != 0) {
      copy_steps(axis, count / step, nullptr, start, cast, out);
    } else {
      done = std::min(count, step - first % step);
      copy_range(axis + 1, start, first % step, done, cast, out);
    }
    first += done;
    count -= done;
    out += done * traits(cast.to()).size;
  }
}

// An axis along which the elements touch is put off, as `across`, to be transposed with the last.
void Gather::copy_steps(std::size_t axis, std::size_t steps, const Axis* across,
                        const std::byte* in, const Cast& cast, std::byte* out) {
  const auto touching = static_cast<std::ptrdiff_t>(element_size_);
  const Axis part{steps, axes_[axis].in_stride, axes_[axis].inner_count};
  if (axis + 1 == axes_.size()) {
    across != nullptr ? copy_plane(*across, in, cast, out) : copy_line(steps, in, cast, out);
  } else if (across == nullptr && part.in_stride == touching &&
             axes_.back().in_stride != touching) {
    copy_steps(axis + 1, axes_[axis + 1].size, &part, in, cast, out);
  } else {
    for (std::size_t i = 0; i < steps; ++i) {
      copy_steps(axis + 1, axes_[axis + 1].size, across, in + gather_offset(i, part.in_stride),
                 cast, out + i * part.inner_count * traits(cast.to()).size);
    }
  }
}

void Gather::copy_line(std::size_t count, const std::byte* in, const Cast& cast, std::byte* out) {
  const std::ptrdiff_t stride = axes_.back().in_stride;
  if (stride == static_cast<std::ptrdiff_t>(element_size_)) {
    apply(cast, in, count, out);
  } else if (!cast.changes()) {
    gather_matrix(element_size_, in, stride, count, 1, out, 0);
  } else {
    alignas(64) std::array<std::byte, 4096> block;
    const std::size_t most = block.size() / element_size_;
    for (std::size_t done = 0; done < count; done += most) {
      const std::size_t some = std::min(most, count - done);
      gather_matrix(element_size_, in + gather_offset(done, stride), stride, some, 1, block.data(),
                    0);
      apply(cast, block.data(), some, out + done * traits(cast.to()).size);
    }
  }
}

// Elements that change are transposed into a tile, and converted from there a line at a time.
void Gather::copy_plane(const Axis& across, const std::byte* in, const Cast& cast, std::byte* out) {
  const Axis& along = axes_.back();
  const std::size_t out_size = traits(cast.to()).size;
  const std::size_t out_stride = across.inner_count * out_size;
  if (!cast.changes()) {
    gather_matrix(element_size_, in, along.in_stride, along.size, across.size, out, out_stride);
    return;
  }
  if (out_size < element_size_ && along.size <= most_planes)
    return narrow_and_interleave(across, in, cast, out);
  constexpr std::size_t longest_line = 1024;
  constexpr std::size_t tile_size = 64 * (longest_line + 64);
  const std::size_t length = std::min(along.size, longest_line / element_size_);
  // Short lines that touch in the output are converted as one.
  const bool lines_touch = across.inner_count == length && length * element_size_ <= 256;
  const std::size_t pitch = lines_touch ? length * element_size_ : longest_line + 64;
  const std::size_t most_lines = std::min(across.size, tile_size / pitch);
  std::byte* const tile = gather_scratch(tile_, most_lines * pitch);
  for (std::size_t line = 0; line < across.size; line += most_lines) {
    const std::size_t lines = std::min(most_lines, across.size - line);
    for (std::size_t first = 0; first < along.size; first += length) {
      const std::size_t count = std::min(length, along.size - first);
      gather_matrix(element_size_,
                    in + line * element_size_ + gather_offset(first, along.in_stride),
                    along.in_stride, count, lines, tile, pitch);
      std::byte* const to = out + line * out_stride + first * out_size;
      for (std::size_t i = 0; i < (lines_touch ? 1 : lines); ++i) {
        apply(cast, tile + i * pitch, lines_touch ? lines * count : count, to + i * out_stride);
      }
    }
  }
}

// The few planes of an image are narrowed first, which leaves fewer bytes to transpose.
void Gather::narrow_and_interleave(const Axis& across, const std::byte* in, const Cast& cast,
                                   std::byte* out) {
  constexpr std::size_t pitch = 2048;
  alignas(64) std::array<std::byte, most_planes * pitch> planes;
  const Axis& along = axes_.back();
  const std::size_t out_size = traits(cast.to()).size;
  const std::size_t out_stride = across.inner_count * out_size;
  for (std::size_t first = 0; first < across.size; first += pitch / out_size) {
    const std::size_t count = std::min(pitch / out_size, across.size - first);
    for (std::size_t i = 0; i < along.size; ++i) {
      apply(cast, in + gather_offset(i, along.in_stride) + first * element_size_, count,
            &planes[i * pitch]);
    }
    gather_matrix(out_size, planes.data(), pitch, along.size, count, out + first * out_stride,
                  out_stride);
  }
}

}  // namespace tensorwire::detail::codec
