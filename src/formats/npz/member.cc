#include "formats/npz/member.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

#include "core/memory.h"
#include "formats/npz/npz.h"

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

class MemberInflater {
 public:
  MemberInflater(const ByteSource& archive, const ZipRange& range, std::size_t wanted)
      : archive_(archive),
        next_(range.offset),
        end_(range.offset + range.stored_size),
        input_(std::clamp<std::size_t>(wanted, 1024, 128 << 10)) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  MemberInflater(const MemberInflater&) = delete;
  MemberInflater& operator=(const MemberInflater&) = delete;
  ~MemberInflater() { inflateEnd(&stream_); }

  Status fill(std::span<std::byte> out) {
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    while (stream_.avail_out != 0) {
      if (stream_.avail_in == 0) TW_TRY(refill());
      const int outcome = inflate(&stream_, Z_NO_FLUSH);
      if (outcome == Z_OK || (outcome == Z_STREAM_END && stream_.avail_out == 0)) continue;
      if (outcome == Z_MEM_ERROR) throw std::bad_alloc();
      return fail(ErrorCode::malformed, next_ - stream_.avail_in, "the deflated data is damaged: ",
                  stream_.msg != nullptr ? stream_.msg : "it ends too soon");
    }
    return {};
  }

 private:
  Status refill() {
    const std::size_t size = std::min(input_.size(), end_ - next_);
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(size);
    return archive_.read(std::exchange(next_, next_ + size), {input_.data(), size});
  }

  const ByteSource& archive_;
  std::size_t next_;
  std::size_t end_;
  std::vector<std::byte> input_;
  z_stream stream_{};
};

// Each read inflates from the start, which costs little: only a header comes before the values.
class DeflatedMember final : public ByteSource {
 public:
  DeflatedMember(std::shared_ptr<const ByteSource> archive, const ZipRange& range)
      : archive_(std::move(archive)), range_(range) {}

  std::size_t size() const override { return range_.size; }
  bool can_seek() const override { return false; }

  Status pour(std::size_t offset, std::size_t size, ByteSink& sink) const override {
    constexpr std::size_t largest_step = 1 << 20;
    if (size == 0) return {};
    MemberInflater inflater(*archive_, range_, offset + size);
    std::vector<std::byte> skipped(std::min(offset, largest_step));
    for (; offset != 0; offset -= skipped.size()) {
      skipped.resize(std::min(offset, skipped.size()));
      TW_TRY(inflater.fill(skipped));
    }
    while (size != 0) {
      const std::span<std::byte> room = sink.room();
      const std::size_t step = std::min({room.size(), size, largest_step});
      TW_TRY(inflater.fill(room.first(step)));
      TW_TRY(sink.commit(step));
      size -= step;
    }
    return {};
  }

 private:
  std::shared_ptr<const ByteSource> archive_;
  ZipRange range_;
};

std::uint32_t extend_by_zlib(std::uint32_t crc, const std::byte* in, std::size_t size) {
  if (size == 0) return crc;  // zlib takes a null pointer for a new start
  return static_cast<std::uint32_t>(crc32_z(crc, reinterpret_cast<const Bytef*>(in), size));
}

// zlib's own loop would take longer than reading the bytes.
std::uint32_t extend_crc32(std::uint32_t crc, const std::byte* in, std::size_t size) {
  std::byte folded[16];
  const simd::FoldCrc32 fold = simd::active().fold_crc32;
  const std::size_t done = fold == nullptr ? 0 : fold(crc, in, size, folded);
  if (done != 0) crc = extend_by_zlib(~0U, folded, sizeof folded);
  return extend_by_zlib(crc, in + done, size - done);
}

}  // namespace

Checksum zip_checksum() { return {extend_crc32, 0xedb88320}; }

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
