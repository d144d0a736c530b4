#include "formats/zip/member.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "core/memory.h"
#include "formats/tfrecord/inflater.h"

namespace tensorwire::detail::formats {
namespace {

class StoredMember final : public ByteSource {
 public:
  StoredMember(std::shared_ptr<const ByteSource> archive, const ZipRange& range)
      : archive_(std::move(archive)), range_(range) {}

  std::size_t size() const override { return range_.size; }
  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override {
    return archive_->pour(range_.offset + offset, size, sink);
  }
  Result<Mapping> map(std::size_t offset, std::size_t size) const override {
    return archive_->map(range_.offset + offset, size);
  }

 private:
  std::shared_ptr<const ByteSource> archive_;
  ZipRange range_;
};

// A place in a deflated member, from which inflating can go on.
class MemberCursor {
 public:
  MemberCursor(std::uint64_t member, const ZipRange& range)
      : member_(member), next_(range.offset), end_(range.offset + range.stored_size) {}

  std::uint64_t member() const { return member_; }
  std::size_t position() const { return position_; }

  /// `goal` is the position at which the caller will stop, so that a header costs a small read.
  Status fill(const ByteSource& archive, std::span<std::byte> out, std::size_t goal) {
    while (!out.empty()) {
      const std::size_t size = inflater_.inflate(unread_, out);
      out = out.subspan(size);
      position_ += size;
      if (size != 0) continue;
      if (inflater_.fault() != nullptr || inflater_.has_ended() || next_ == end_) {
        return fail(ErrorCode::malformed, next_ - unread_.size(), "the deflated data is damaged: ",
                    inflater_.fault() != nullptr ? inflater_.fault() : "it ends too soon");
      }
      input_.resize(std::min(std::clamp<std::size_t>(goal, 512, 128 << 10), end_ - next_));
      TW_TRY(archive.read(std::exchange(next_, next_ + input_.size()), input_));
      unread_ = input_;
    }
    return {};
  }

 private:
  std::uint64_t member_;
  std::size_t position_ = 0;  // in the inflated bytes
  std::size_t next_;          // in the archive, as is end_
  std::size_t end_;
  std::vector<std::byte> input_;
  Bytes unread_;  // of input_
  Inflater inflater_{Inflater::Wrapper::none};
};

// Deflated data can only be read from its start. So each thread keeps the cursors at which its last
// few reads stopped, and ascending ranges of a member cost one pass in all. A cursor in every
// member would take 200 KiB for each of them, and need a lock.
class DeflatedMember final : public ByteSource {
 public:
  DeflatedMember(std::shared_ptr<const ByteSource> archive, const ZipRange& range)
      : archive_(std::move(archive)), range_(range) {}

  std::size_t size() const override { return range_.size; }
  bool can_seek() const override { return false; }

  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override {
    constexpr std::size_t largest_step = 256 << 10;
    if (size == 0) return {};
    const std::size_t goal = offset + size;
    MemberCursor cursor = take_cursor(offset);
    std::vector<std::byte> skipped;
    while (cursor.position() != offset) {
      skipped.resize(std::min(offset - cursor.position(), largest_step));
      TW_TRY(cursor.fill(*archive_, skipped, goal));
    }
    while (cursor.position() != goal) {
      const std::span<std::byte> room = sink.room();
      const std::size_t step = std::min({room.size(), goal - cursor.position(), largest_step});
      TW_TRY(cursor.fill(*archive_, room.first(step), goal));
      TW_TRY(sink.commit(step));
    }
    if (goal != range_.size) keep_cursor(std::move(cursor));
    return {};
  }

 private:
  static std::vector<MemberCursor>& kept_cursors() {
    thread_local std::vector<MemberCursor> cursors;  // the latest last
    return cursors;
  }

  MemberCursor take_cursor(std::size_t offset) const {
    std::vector<MemberCursor>& kept = kept_cursors();
    auto best = kept.end();
    for (auto cursor = kept.begin(); cursor != kept.end(); ++cursor) {
      if (cursor->member() != number_ || cursor->position() > offset) continue;
      if (best == kept.end() || cursor->position() > best->position()) best = cursor;
    }
    if (best == kept.end()) return {number_, range_};
    MemberCursor taken = std::move(*best);
    kept.erase(best);
    return taken;
  }

  static void keep_cursor(MemberCursor cursor) {
    constexpr std::size_t most_kept = 4;
    std::vector<MemberCursor>& kept = kept_cursors();
    if (kept.size() == most_kept) kept.erase(kept.begin());
    kept.push_back(std::move(cursor));
  }

  static inline std::atomic<std::uint64_t> members_made = 0;

  std::shared_ptr<const ByteSource> archive_;
  ZipRange range_;
  std::uint64_t number_ = members_made++;  // unlike an address, it is never used again
};

std::uint32_t extend_crc32(std::uint32_t crc, const std::byte* in, std::size_t size) {
  const auto extend = [](std::uint32_t sum, Bytes bytes) {
    return crc32_gzip_refl(sum, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  };
  const simd::ShortenForCrc32 shorten = simd::active().shorten_for_crc32;
  if (shorten == nullptr || size < 8 * simd::crc32_block) return extend(crc, {in, size});
  const std::size_t rest = size % simd::crc32_block;
  std::array<std::byte, simd::crc32_block> block;
  shorten(crc, in, size - rest, block.data());
  return extend(extend(UINT32_MAX, block), Bytes(in, size).last(rest));
}

}  // namespace

Checksum zip_checksum() { return {extend_crc32, simd::crc32_polynomial}; }

Result<std::shared_ptr<const ByteSource>> open_zip_member(std::shared_ptr<const ByteSource> archive,
                                                          const ZipRange& range) {
  if (saturating_add(range.offset, range.stored_size) > archive->size()) {
    return fail(ErrorCode::malformed, range.offset, "expected a member inside the file of ",
                archive->size(), " bytes, found ", range.stored_size, " bytes at ", range.offset);
  }
  constexpr std::size_t best_deflation = 1032;
  if (range.deflated ? range.size / best_deflation > range.stored_size
                     : range.size != range.stored_size) {
    return fail(ErrorCode::malformed, range.offset, "a member of ", range.stored_size,
                " bytes cannot hold the ", range.size, " that it claims");
  }
  if (range.deflated) return {std::make_shared<const DeflatedMember>(std::move(archive), range)};
  return {std::make_shared<const StoredMember>(std::move(archive), range)};
}

}  // namespace tensorwire::detail::formats
