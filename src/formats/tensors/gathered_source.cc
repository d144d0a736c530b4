#include "formats/tensors/gathered_source.h"

#include <algorithm>

namespace tensorwire::detail::formats {
namespace {

// Skipping fewer bytes than this costs less than another system call.
constexpr std::size_t near_bytes = 4096;
constexpr std::size_t window_bytes = std::size_t{256} << 10;

}  // namespace

// Copies short runs out of a stretch of the source that is read at once.
class GatheredSource::Window {
 public:
  Window(const GatheredSource& from, ByteSink& sink) : from_(from), sink_(sink) {}

  // The source may be read up to element `limit`.
  Status add(std::size_t first, std::size_t count, std::size_t limit) {
    const Coding& coding = from_.coding_;
    const std::size_t begin = first / coding.per_unit * coding.unit_size;
    const std::size_t end = coding.byte_size(first + count);
    if (begin < start_ || end > start_ + held_.size()) {
      TW_TRY(
          move_to(begin, std::max(end, std::min(coding.byte_size(limit), begin + window_bytes))));
    }
    const std::byte* const in = held_.data() + (begin - start_);
    if (coding.per_unit == 1) {
      gathered_.insert(gathered_.end(), in, in + (end - begin));
    } else {
      for (std::size_t i = first % coding.per_unit; count != 0; ++i, --count) {
        gathered_.push_back(in[i / coding.per_unit] >> (i % coding.per_unit * 8 / coding.per_unit));
      }
    }
    return gathered_.size() < window_bytes / 8 ? Status() : flush();
  }

  Status flush() {
    TW_TRY(sink_.put(gathered_));
    gathered_.clear();
    return {};
  }

 private:
  // Bytes that are held already are kept, so that a source that cannot seek is never asked twice.
  Status move_to(std::size_t begin, std::size_t end) {
    const bool overlaps = begin >= start_ && begin < start_ + held_.size();
    held_.erase(held_.begin(), overlaps
                                   ? held_.begin() + static_cast<std::ptrdiff_t>(begin - start_)
                                   : held_.end());
    const std::size_t kept = held_.size();
    held_.resize(end - begin);
    start_ = begin;
    return from_.source_.read(from_.offset_ + begin + kept, std::span(held_).subspan(kept));
  }

  const GatheredSource& from_;
  ByteSink& sink_;
  std::size_t start_ = 0;
  std::vector<std::byte> held_;
  std::vector<std::byte> gathered_;
};

GatheredSource::GatheredSource(const ByteSource& source, const Coding& coding, std::size_t offset,
                               std::size_t first, std::vector<StridedAxis> axes)
    : source_(source),
      coding_(coding),
      offset_(offset),
      first_(first),
      size_(coding.unit_size),
      axes_(std::move(axes)) {
  for (const StridedAxis& axis : axes_) size_ *= axis.size;
  while (!axes_.empty() && axes_.back().steps.empty() && axes_.back().stride == run_length_) {
    run_length_ *= axes_.back().size;
    axes_.pop_back();
  }
  cluster_length_ = run_length_;
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis, ++cluster_axes_) {
    const std::size_t gap = axis->stride - std::min(axis->stride, cluster_length_);
    if (!axis->steps.empty() || coding_.byte_size(gap) > near_bytes) break;
    cluster_length_ += (axis->size - 1) * axis->stride;
  }
}

std::pair<std::size_t, std::size_t> GatheredSource::place_of(std::size_t run) const {
  std::size_t cluster = first_;
  std::size_t within = 0;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    const StridedAxis& axis = axes_[axes_.size() - 1 - i];
    const std::size_t index = run % axis.size;
    const auto step = axis.steps.empty() ? index : static_cast<std::size_t>(axis.steps[index]);
    (i < cluster_axes_ ? within : cluster) += step * axis.stride;
    run /= axis.size;
  }
  return {cluster + within, cluster + cluster_length_};
}

Status GatheredSource::pour(std::size_t offset, std::size_t size, ByteSink& sink) const {
  const std::size_t unit = coding_.unit_size;
  const bool goes_straight =
      coding_.per_unit == 1 && (cluster_axes_ == 0 || run_length_ * unit >= near_bytes);
  Window window(*this, sink);
  for (std::size_t at = offset / unit, end = (offset + size) / unit; at < end;) {
    const auto [start, limit] = place_of(at / run_length_);
    const std::size_t first = start + at % run_length_;
    std::size_t count = std::min(run_length_ - at % run_length_, end - at);
    if (goes_straight) {
      TW_TRY(source_.pour(offset_ + first * unit, count * unit, sink));
    } else {
      count = std::min(count, window_bytes);
      TW_TRY(window.add(first, count, limit));
    }
    at += count;
  }
  return goes_straight ? Status() : window.flush();
}

}  // namespace tensorwire::detail::formats
