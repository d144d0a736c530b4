#include "formats/message_image.h"

#include <sys/mman.h>

#include <algorithm>
#include <iterator>

namespace tensorwire::detail::formats {
namespace {

constexpr std::size_t image_page = 4096;
constexpr std::size_t smallest_gap = 4 * image_page;
constexpr std::size_t most_pages_ahead = 32;

}  // namespace

Result<MessageImage> MessageImage::of(std::shared_ptr<const ByteSource> source) {
  MessageImage image;
  const std::size_t size = source->size();
  image.source_ = std::move(source);
  if (size == 0) return image;

  void* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return system_error("reserve room for the file");
  image.pages_.reset(pages, [size](void* start) { munmap(start, size); });
  // One byte would otherwise cost a whole huge page.
  madvise(pages, size, MADV_NOHUGEPAGE);
  image.writable_ = static_cast<std::byte*>(pages);
  image.image_ = {image.writable_, size};
  image.present_.resize((size + image_page - 1) / image_page);

  const auto is_message = image.skim({0, size}, Limits().max_depth);
  TW_TRY(is_message);
  image.is_message_ = *is_message;
  if (!*is_message) image.gaps_ = {{0, size}};
  return image;
}

Result<MessageImage> MessageImage::mapping(std::shared_ptr<const ByteSource> source) {
  auto whole = source->map(0, source->size());
  if (!whole) return of(std::move(source));
  MessageImage image;
  image.source_ = std::move(source);
  image.pages_ = std::move(whole->owner);
  image.image_ = whole->bytes;
  return image;
}

MessageImage MessageImage::of(std::string wire) {
  const auto held = std::make_shared<std::string>(std::move(wire));
  MessageImage image;
  image.pages_ = held;
  image.image_ = bytes_of(*held);
  return image;
}

// Returns whether the range is a message. Raw numbers pass for one only for a few fields.
Result<bool> MessageImage::skim(Range message, int depth_left) {
  constexpr std::size_t longest_start = max_varint32_size + max_varint_size;
  Reader in(bytes().subspan(message.begin, message.end - message.begin), message.begin);
  while (!in.empty()) {
    TW_TRY(fetch({in.offset(), std::min(in.offset() + longest_start, message.end)}));
    // Without any depth left, a group is refused unread.
    Field field;
    if (!read_field(in, field, 0)) return false;
    const Range value{field.value.offset(), field.value.end_offset()};
    if (field.value.size() < smallest_gap || depth_left == 0) {
      TW_TRY(fetch(value));
      continue;
    }
    const std::size_t gaps_before = gaps_.size();
    const auto is_message = skim(value, depth_left - 1);
    TW_TRY(is_message);
    if (*is_message) continue;
    gaps_.resize(gaps_before);
    gaps_.push_back(value);
  }
  return true;
}

Status MessageImage::fetch(Range range) {
  const std::size_t last = (range.end + image_page - 1) / image_page;
  for (std::size_t page = range.begin / image_page; page < last; ++page) {
    if (present_[page]) continue;
    pages_ahead_ = page == next_page_ ? std::min(pages_ahead_ + 1, most_pages_ahead) : 1;
    const std::size_t limit = std::min(std::max(last, page + pages_ahead_), present_.size());
    std::size_t end = page;
    while (end < limit && !present_[end]) ++end;
    const std::size_t offset = page * image_page;
    const std::size_t size = std::min(end * image_page, image_.size()) - offset;
    TW_TRY(source_->read(offset, {writable_ + offset, size}));
    for (std::size_t read = page; read < end; ++read) present_[read] = true;
    next_page_ = end;
  }
  return {};
}

bool MessageImage::Range::is_large() const { return end - begin >= smallest_gap; }

Status MessageImage::pour(std::size_t offset, std::size_t size, ByteSink& sink) const {
  const auto gap = std::ranges::upper_bound(gaps_, offset, {}, &Range::end);
  const bool in_gap = gap != gaps_.end() && gap->begin < offset + size;
  // Even from a mapping, reading costs less than touching each page does.
  if (source_ != nullptr && (in_gap || size >= smallest_gap))
    return source_->pour(offset, size, sink);
  return sink.put(image_.subspan(offset, size));
}

Result<Mapping> MessageImage::map(std::size_t offset, std::size_t size) const {
  return source_ != nullptr ? source_->map(offset, size) : ByteSource::map(offset, size);
}

// Two-bit values are checked when their tensor is, so they have to be there.
MessageImage::Range MessageImage::values_of(const Plan& plan) {
  const bool is_streamed = plan.field_rule().role == Role::varints && plan.count != 0 &&
                           traits(plan.wire_dtype).bits != 2;
  if (plan.runs.count != 1 || !(is_streamed || plan.is_stored_array())) return {0, 0};
  return {plan.runs.first.offset(), plan.runs.first.end_offset()};
}

Result<bool> MessageImage::close_gaps_outside(std::vector<Range> values) {
  std::ranges::sort(values, {}, &Range::begin);
  std::vector<Range> kept;
  for (const Range gap : gaps_) {
    const auto after = std::ranges::upper_bound(values, gap.begin, {}, &Range::begin);
    if (after != values.begin() && std::prev(after)->end >= gap.end) {
      kept.push_back(gap);
    } else {
      TW_TRY(fetch(gap));
    }
  }
  return std::exchange(gaps_, kept).size() != kept.size();
}

}  // namespace tensorwire::detail::formats
