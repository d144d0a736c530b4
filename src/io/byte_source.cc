#include "io/byte_source.h"

#include <algorithm>

#include "core/memory.h"

namespace tensorwire::detail::io {
namespace {

class SpanSink final : public ByteSink {
 public:
  explicit SpanSink(std::span<std::byte> out) : rest_(out) {}

  Status put(Bytes bytes) override {
    std::ranges::copy(bytes, rest_.begin());
    return commit(bytes.size());
  }
  std::span<std::byte> room() override { return rest_; }
  Status commit(std::size_t size) override {
    rest_ = rest_.subspan(size);
    return {};
  }

 private:
  std::span<std::byte> rest_;
};

}  // namespace

Result<Mapping> ByteSource::map(std::size_t offset, std::size_t /*size*/) const {
  return fail(ErrorCode::not_viewable, offset, "the values do not lie in one place");
}

Status ByteSource::read(std::size_t offset, std::span<std::byte> out) const {
  SpanSink sink(out);
  return pour(offset, out.size(), sink);
}

Result<std::string> ByteSource::read_string(std::size_t offset, std::size_t size) const {
  std::string text(size, '\0');
  TW_TRY(read(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

Status pour_by_calls(std::size_t offset, std::size_t size, ByteSink& sink, std::size_t least,
                     const std::function<Status(std::size_t, std::span<std::byte>)>& read) {
  Memory buffer;
  for (const std::size_t end = offset + size; offset < end;) {
    const std::size_t wanted = std::min(end - offset, least);
    std::span<std::byte> room = sink.room();
    const bool goes_straight = room.size() >= wanted;
    if (!goes_straight && !buffer) {
      auto memory = allocate_memory(wanted);
      TW_TRY(memory);
      buffer = std::move(*memory);
    }
    room = goes_straight ? room.first(std::min(room.size(), end - offset))
                         : std::span(buffer.get(), wanted);
    TW_TRY(read(offset, room));
    TW_TRY(goes_straight ? sink.commit(room.size()) : sink.put(room));
    offset += room.size();
  }
  return {};
}

SliceSource::SliceSource(std::span<const Bytes> slices, std::shared_ptr<const void> owner)
    : slices_(slices.begin(), slices.end()), owner_(std::move(owner)) {
  for (const Bytes slice : slices) ends_.push_back(size() + slice.size());
}

Bytes SliceSource::slice_from(std::size_t offset) const {
  const auto end = std::ranges::upper_bound(ends_, offset);
  return slices_[static_cast<std::size_t>(end - ends_.begin())].last(*end - offset);
}

Status SliceSource::pour(std::size_t offset, std::size_t size, ByteSink& sink) const {
  for (const std::size_t end = offset + size; offset < end;) {
    const Bytes rest = slice_from(offset);
    const Bytes piece = rest.first(std::min(rest.size(), end - offset));
    TW_TRY(sink.put(piece));
    offset += piece.size();
  }
  return {};
}

Result<Mapping> SliceSource::map(std::size_t offset, std::size_t size) const {
  const Bytes rest = size == 0 ? Bytes() : slice_from(offset);
  if (rest.size() < size) return ByteSource::map(offset, size);
  return Mapping{rest.first(size), owner_};
}

OwnDescriptor*& OwnDescriptor::current() {
  thread_local OwnDescriptor* innermost = nullptr;
  return innermost;
}

// Unlike the file's name, this path leads to the same file whatever has been renamed since.
const File& OwnDescriptor::of(const std::shared_ptr<const File>& shared) {
  OwnDescriptor* const self = current();
  if (self == nullptr) return *shared;
  if (self->shared_ != shared) {
    auto again = File::open_for_reading("/proc/self/fd/" + std::to_string(shared->descriptor()));
    self->own_ = again ? std::move(*again) : File(-1);
    self->shared_ = shared;
  }
  return self->own_.descriptor() >= 0 ? self->own_ : *shared;
}

Status FileSource::pour(std::size_t offset, std::size_t size, ByteSink& sink) const {
  const auto opened = file();
  TW_TRY(opened);
  const File& reader = OwnDescriptor::of(*opened);
  constexpr std::size_t worth_a_call = std::size_t{128} << 10;
  return pour_by_calls(
      offset, size, sink, worth_a_call,
      [&](std::size_t at, std::span<std::byte> out) { return reader.read_at(at, out); });
}

Result<Mapping> FileSource::map(std::size_t offset, std::size_t size) const {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const void> whole = whole_.lock();
  if (!whole) {
    const auto opened = file();
    TW_TRY(opened);
    if (maps_ == Maps::each_range) return (*opened)->map(offset, size);
    // A limit on address space may leave room for the range alone.
    const auto mapping = (*opened)->map(0, size_);
    if (!mapping) return (*opened)->map(offset, size);
    whole_ = whole = mapping->owner;
  }
  return Mapping{{static_cast<const std::byte*>(whole.get()) + offset, size}, whole, true};
}

}  // namespace tensorwire::detail::io
