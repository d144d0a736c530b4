#include "formats/tensors/expected_checksum.h"

#include <algorithm>
#include <memory>

namespace tensorwire::detail::formats {
namespace {

// Sums bytes that are wanted only for their checksum.
class ChecksumSink final : public ByteSink {
 public:
  ChecksumSink(Checksum& checksum, std::size_t total)
      : checksum_(checksum),
        size_(std::min<std::size_t>(total, 256 << 10)),
        block_(std::make_unique_for_overwrite<std::byte[]>(size_)) {}

  Status put(Bytes bytes) override { return checksum_.add(bytes), Status(); }
  std::span<std::byte> room() override { return {block_.get(), size_}; }
  Status commit(std::size_t size) override { return put({block_.get(), size}); }

 private:
  Checksum& checksum_;
  std::size_t size_;
  std::unique_ptr<std::byte[]> block_;
};

Status add_range(const ByteSource& source, std::size_t begin, std::size_t end, Checksum& checksum) {
  if (begin == end) return {};
  ChecksumSink sink(checksum, end - begin);
  return source.pour(begin, end - begin, sink);
}

}  // namespace

Status ExpectedChecksum::verify_around(const ByteSource& source, std::size_t first,
                                       std::size_t last,
                                       const std::function<Status(Checksum&)>& read) const {
  Checksum checksum = kind;
  TW_TRY(add_range(source, begin, first, checksum));
  TW_TRY(read(checksum));
  TW_TRY(add_range(source, last, end, checksum));
  return judge(checksum);
}

Status ExpectedChecksum::verify_once(const ByteSource& source) const {
  if (has_passed) return {};
  return verify_around(source, end, end, [](Checksum&) { return Status(); });
}

Status ExpectedChecksum::verify_once(Bytes range) const {
  if (has_passed) return {};
  Checksum checksum = kind;
  checksum.add(range);
  return judge(checksum);
}

Status ExpectedChecksum::judge(const Checksum& found) const {
  has_passed = (is_masked ? masked_crc(found.value) : found.value) == value;
  if (has_passed) return {};
  return fail(ErrorCode::malformed, begin, "the data is damaged: it fails its checksum");
}

}  // namespace tensorwire::detail::formats
