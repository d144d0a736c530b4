#include <zlib.h>

#include "formats/zip/member.h"
#include "records/tfrecord.h"
#include "support/assertions.h"

namespace tensorwire::test {
namespace {

// An archive that is one deflated member, and that counts the bytes read from it.
class CountedArchive final : public detail::io::ByteSource {
 public:
  explicit CountedArchive(const std::string& content) {
    const std::string wrapped = compressed(content, Compression::zlib);
    stored = wrapped.substr(2, wrapped.size() - 6);
  }

  std::size_t size() const override { return stored.size(); }
  Result<void> pour(std::size_t offset, std::size_t size,
                    detail::io::ByteSink& sink) const override {
    bytes_read += size;
    return sink.put(detail::bytes_of(stored).subspan(offset, size));
  }

  std::string stored;
  mutable std::size_t bytes_read = 0;
};

class DeflatedMembers : public testing::Test {
 protected:
  std::shared_ptr<const detail::io::ByteSource> member(std::size_t size) const {
    return detail::formats::open_zip_member(archive, {0, archive->size(), size, true}).value();
  }

  const std::string content = framed(mixed_records(4000, 12));
  const std::shared_ptr<CountedArchive> archive = std::make_shared<CountedArchive>(content);
};

TEST_F(DeflatedMembers, AreInflatedOnceForAscendingRanges) {
  const std::array members = {member(content.size()), member(content.size())};
  for (std::size_t at = 0; at + 700 < content.size(); at += at % 3 == 0 ? 700 : 3001) {
    for (const auto& one : members) {
      ASSERT_EQ(one->read_string(at, 700).value(), content.substr(at, 700));
    }
  }
  EXPECT_LE(archive->bytes_read, members.size() * archive->size());
}

TEST_F(DeflatedMembers, GiveRangesInAnyOrder) {
  const auto one = member(content.size());
  std::mt19937_64 random(1);
  for (int i = 0; i < 60; ++i) {
    const std::size_t at = random() % content.size();
    const std::string expected = content.substr(at, random() % 400'000);
    ASSERT_TRUE(one->read_string(at, expected.size()).value() == expected);
  }
}

TEST_F(DeflatedMembers, ThatEndTooSoonAreRefusedEveryTime) {
  const auto longer = member(content.size() + 1);
  EXPECT_TRUE(refused(longer->read_string(content.size(), 1), ErrorCode::malformed, "too soon"));
  archive->stored.resize(archive->size() / 2);
  const auto cut = member(content.size());
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(cut->read_string(0, 100).value(), content.substr(0, 100));
    EXPECT_TRUE(refused(cut->read_string(100, content.size() - 100), ErrorCode::malformed,
                        "the deflated data is damaged: it ends too soon"));
  }
}

TEST(ZipChecksum, IsZlibsForPiecesOfEveryLength) {
  const std::string content = framed(mixed_records(4000, 12));
  auto checksum = detail::formats::zip_checksum();
  uLong expected = 0;
  std::size_t size = 0;
  for (Bytes rest = detail::bytes_of(content); size <= rest.size(); size += 37) {
    checksum.add(rest.first(size));
    expected = crc32_z(expected, reinterpret_cast<const Bytef*>(rest.data()), size);
    ASSERT_EQ(checksum.value, expected) << size;
    rest = rest.subspan(size);
  }
  EXPECT_GT(size, 2048U);
}

}  // namespace
}  // namespace tensorwire::test
