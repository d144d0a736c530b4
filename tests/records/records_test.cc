#include <unistd.h>

#include <array>
#include <random>
#include <thread>

#include "formats/tfrecord/inflater.h"
#include "formats/tfrecord/reader.h"
#include "records/tfrecord.h"
#include "support/assertions.h"
#include "support/files.h"
#include "support/memory_cap.h"
#include "support/slices.h"

namespace tensorwire::test {
namespace {

class Pipe {
 public:
  Pipe() {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
    reading_.emplace(ends[0]);
    writing.emplace(ends[1]);
  }

  std::string path() const { return "/dev/fd/" + std::to_string(reading_->descriptor()); }

  std::optional<detail::io::File> writing;

 private:
  std::optional<detail::io::File> reading_;
};

class Records : public testing::Test {
 protected:
  Reading read_content(const std::string& content, std::size_t batch_size = 0) const {
    return read_all(scratch.write("records", content), batch_size);
  }

  ScratchFolder scratch;
};

TEST_F(Records, AreFramedAsTensorFlowFramesThem) {
  write_records(scratch / "abc", {"abc"});
  EXPECT_EQ(file_content(scratch / "abc"), std::string("\3\0\0\0\0\0\0\0\xb0\x99\x49\x0e"
                                                       "abc\x6e\x57\xf1\x21",
                                                       19));

  const std::string data = mixed_records(1, 0)[0] + std::string(5000, 'x');
  RecordWriter writer = RecordWriter::create(scratch / "sliced").value();
  ASSERT_TRUE(succeeded(writer.write(Sliced::every(data, 7).slices())));
  ASSERT_TRUE(succeeded(writer.write({})));
  ASSERT_TRUE(succeeded(writer.close()));
  EXPECT_EQ(file_content(scratch / "sliced"), framed({data, ""}));
}

TEST_F(Records, OfEverySizeComeBackInEveryCompressionAndBatchSize) {
  for (const auto& records : {mixed_records(0, 0), mixed_records(3000, 9), mixed_records(80, 20)}) {
    for (const Compression compression : compressions) {
      write_records(scratch / "file", records, compression);
      for (const std::size_t batch_size :
           {std::size_t{0}, std::size_t{3}, std::size_t{100}, SIZE_MAX}) {
        RecordReader reader = RecordReader::open(scratch / "file").value();
        // A Snappy file of no records has no bytes.
        const bool is_empty = records.empty() && compression == Compression::snappy;
        EXPECT_EQ(reader.compression(), is_empty ? Compression::none : compression);
        const Reading reading = read_all(reader, batch_size);
        EXPECT_FALSE(reading.error);
        EXPECT_TRUE(reading.records == records);
      }
    }
  }
}

TEST_F(Records, SinglesAndBatchesMayAlternate) {
  const auto records = mixed_records(400, 16);
  RecordReader reader = RecordReader::open(scratch.write("file", framed(records))).value();
  for (std::size_t i = 0; i < records.size();) {
    ASSERT_EQ(text_of(reader.next().value().value()), records[i++]);
    const std::size_t wanted = std::min<std::size_t>(9, records.size() - i);
    const std::span<const Bytes> batch = reader.next_batch(9).value();
    ASSERT_EQ(batch.size(), wanted);
    for (const Bytes record : batch) ASSERT_EQ(text_of(record), records[i++]);
  }
  EXPECT_FALSE(reader.next().value());
}

TEST_F(Records, APlainFileThatStartsWithMagicBytesIsPlain) {
  for (const std::size_t size : {35615, 376, 40056}) {
    const std::vector<std::string> records = {std::string(size, 'x')};
    EXPECT_TRUE(read_content(framed(records)).records == records) << size;
  }
}

TEST_F(Records, GzipMembersMayPartAnywhere) {
  const std::vector<std::string> records = {"one", "two"};
  const std::string plain = framed(records);
  for (std::size_t cut = 0; cut <= plain.size(); ++cut) {
    const Reading reading = read_content(compressed(plain.substr(0, cut), Compression::gzip) +
                                         compressed(plain.substr(cut), Compression::gzip));
    EXPECT_FALSE(reading.error) << cut;
    EXPECT_EQ(reading.records, records) << cut;
  }
}

TEST_F(Records, EveryCutOrChangedByteGivesTheGoodOnesAndThenAnError) {
  const std::vector<std::string> records = {"first", "", "third"};
  const std::string whole = framed(records);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    const std::size_t good = at < 21 ? 0 : at < 37 ? 1 : 2;
    const std::size_t start = std::array{0, 21, 37}[good];
    std::string changed = whole;
    changed[at] ^= 4;
    for (const std::string& content : {changed, whole.substr(0, at)}) {
      const Reading reading = read_content(content, at % 2 * 5);
      EXPECT_EQ(reading.records, std::vector(records.begin(), records.begin() + good));
      ASSERT_EQ(reading.error.has_value(), content.size() != start) << at;
      if (!reading.error) continue;
      EXPECT_EQ(reading.error->offset, start);
      EXPECT_TRUE(
          refused(Result<void>(*reading.error), ErrorCode::malformed,
                  "record " + std::to_string(good) + " at offset " + std::to_string(start)));
    }
  }
}

TEST_F(Records, ACompressedStreamMustEndWhereTheFileDoes) {
  for (const Compression compression : {Compression::gzip, Compression::zlib}) {
    const std::string whole = compressed(framed({"first", "second"}), compression);
    for (std::size_t size = 1; size < whole.size(); ++size) {
      EXPECT_TRUE(read_content(whole.substr(0, size)).error) << size;
    }
    const Reading reading = read_content(whole + "more");
    EXPECT_EQ(reading.records.size(), 2U);
    EXPECT_TRUE(
        refused(Result<void>(reading.error.value()), ErrorCode::malformed, "follow its end"));
  }
}

TEST_F(Records, AnErrorStaysAndNamesTheFile) {
  RecordReader reader =
      RecordReader::open(scratch.write("notes.txt", "This is no record.")).value();
  EXPECT_TRUE(refused(reader.next(), ErrorCode::malformed, "notes.txt: record 0"));
  EXPECT_TRUE(refused(reader.next_batch(2), ErrorCode::malformed, "no TFRecord file"));
  EXPECT_TRUE(refused(RecordReader::open(scratch / "absent"), ErrorCode::io, "absent"));
  EXPECT_TRUE(refused(RecordReader::open(scratch.path()), ErrorCode::io));
}

TEST_F(Records, LongerThanTheLimitAreRefused) {
  for (const Compression compression : compressions) {
    const auto path = scratch.write("file", compressed(framed({"four", "five!"}), compression));
    RecordReader reader = RecordReader::open(path, {.max_record_bytes = 4}).value();
    EXPECT_TRUE(succeeded(reader.next()));
    const auto second = reader.next();
    ASSERT_TRUE(refused(second, ErrorCode::limit_exceeded, "max_record_bytes"));
    EXPECT_EQ(second.error().option, Option::max_record_bytes);
    EXPECT_TRUE(second.error().message_with("--max").ends_with("but --max is 4"));
  }
}

TEST_F(Records, SnappyBlocksMayHaveAnySizeWithinTheLimit) {
  const std::vector<std::string> records = {"small", std::string(600'000, 'x'), ""};
  const std::string plain = framed(records);
  const auto path = scratch.write("file", snappy_block(plain.substr(0, 33)) + snappy_block("") +
                                              snappy_block(plain.substr(33)));
  EXPECT_TRUE(read_all(path).records == records);
  RecordReader limited =
      RecordReader::open(scratch.write("one", snappy_block(plain)), {1000}).value();
  EXPECT_TRUE(refused(limited.next(), ErrorCode::limit_exceeded, "Snappy block"));

  const std::string first = snappy_block(framed({"first"}));
  const std::string whole = first + snappy_block(framed({"second"}));
  for (std::size_t size = first.size() + 1; size < whole.size(); ++size) {
    const Reading reading = read_content(whole.substr(0, size));
    EXPECT_EQ(reading.records.size(), 1U);
    EXPECT_TRUE(refused(Result<void>(reading.error.value()), ErrorCode::malformed, "ends before"));
  }
}

TEST_F(Records, OfADamagedGzipStreamComeUpToTheFaultWhichIsNamed) {
  const auto records = mixed_records(300, 9);
  const std::string whole = compressed(framed(records), Compression::gzip);
  const auto changed = [&](std::size_t at) {
    return std::string(whole).replace(at, 1, 1, static_cast<char>(whole[at] ^ 0x40));
  };
  // A stored block of all the records, and then a block of the type that does not exist.
  const auto size = static_cast<std::uint16_t>(framed(records).size());
  const std::string bad_block = whole.substr(0, 10) + '\0' +
                                raw<std::uint16_t>({size, static_cast<std::uint16_t>(~size)}) +
                                framed(records) + "\x07 and more";
  for (const auto& [content, why] : {std::pair(changed(whole.size() - 8), "incorrect data check"),
                                     {changed(whole.size() - 1), "incorrect length check"},
                                     {whole + changed(3), "unknown header flags set"},
                                     {bad_block, "invalid block type"}}) {
    const Reading reading = read_content(content);
    EXPECT_TRUE(reading.records == records) << why;
    EXPECT_TRUE(refused(Result<void>(reading.error.value()), ErrorCode::malformed,
                        std::string("the gzip stream is damaged: ") + why));
  }
}

TEST(Inflater, TakesAStreamInPiecesOfAnySize) {
  using detail::formats::Inflater;
  const std::string plain = framed(mixed_records(200, 12));
  // The header has an extra field and a name.
  const std::string gzip = std::string("\x1f\x8b\x08\x0c\0\0\0\0\0\3\2\0hiname\0", 19) +
                           compressed(plain, Compression::gzip).substr(10);
  for (const std::size_t piece : {1, 2, 3, 7, 8, 9, 1000, 1 << 20}) {
    for (const auto wrapper : {Inflater::Wrapper::gzip, Inflater::Wrapper::zlib}) {
      const bool is_gzip = wrapper == Inflater::Wrapper::gzip;
      const std::string stream = is_gzip ? gzip + gzip : compressed(plain, Compression::zlib);
      Inflater inflater(wrapper);
      std::vector<std::byte> out(1 + piece * 37 % 5000);
      std::string found;
      for (std::size_t at = 0; at < stream.size(); at += piece) {
        Bytes in = detail::bytes_of(std::string_view(stream).substr(at, piece));
        while (const std::size_t size = inflater.inflate(in, out)) {
          found += text_of(Bytes(out).first(size));
        }
      }
      EXPECT_TRUE(inflater.has_ended()) << piece;
      EXPECT_TRUE(found == (is_gzip ? plain + plain : plain)) << piece;
    }
  }
}

TEST_F(Records, AreToldFromOtherFilesByTheirStart) {
  for (const Compression compression : compressions) {
    EXPECT_EQ(
        detail::formats::sniff_records(detail::bytes_of(compressed(framed({"a"}), compression))),
        compression);
    EXPECT_FALSE(detail::formats::sniff_records(
        detail::bytes_of(compressed("Some text, and no record.", compression))));
  }
  EXPECT_FALSE(detail::formats::sniff_records({}));
}

TEST_F(Records, ComeThroughAPipeInPiecesOfAnySize) {
  const auto records = mixed_records(60, 18);
  for (const Compression compression : compressions) {
    Pipe pipe;
    const std::jthread sender([&, content = compressed(framed(records), compression)] {
      for (std::size_t at = 0, size = 1; at < content.size(); at += size++) {
        pipe.writing->write(detail::bytes_of(std::string_view(content).substr(at, size))).value();
      }
      pipe.writing.reset();
    });
    const Reading reading = read_all(pipe.path(), 4);
    EXPECT_FALSE(reading.error);
    EXPECT_TRUE(reading.records == records);
  }
}

TEST_F(Records, OneThatHasArrivedIsGivenWithoutWaitingForMore) {
  Pipe pipe;
  pipe.writing->write(detail::bytes_of(framed({"first"}))).value();
  RecordReader reader = RecordReader::open(pipe.path()).value();
  EXPECT_EQ(text_of(reader.next().value().value()), "first");
}

TEST_F(Records, AMovedFromReaderOrWriterGivesErrors) {
  RecordWriter writer = RecordWriter::create(scratch / "file").value();
  RecordWriter other_writer = std::move(writer);
  ASSERT_TRUE(succeeded(other_writer.close()));
  RecordReader reader = RecordReader::open(scratch / "file").value();
  const RecordReader other_reader = std::move(reader);
  // NOLINTBEGIN(bugprone-use-after-move)
  EXPECT_TRUE(refused(writer.write({}), ErrorCode::io, "moved from"));
  EXPECT_TRUE(refused(writer.close(), ErrorCode::io, "moved from"));
  EXPECT_TRUE(refused(reader.next(), ErrorCode::io, "moved from"));
  EXPECT_TRUE(refused(reader.next_batch(1), ErrorCode::io, "moved from"));
  EXPECT_EQ(reader.compression(), Compression::none);
  // NOLINTEND(bugprone-use-after-move)
}

using RecordsDeathTest = Records;

TEST_F(RecordsDeathTest, AClaimedLengthTakesNoMemory) {
  if (sanitized) GTEST_SKIP() << no_room_for_sanitizers;
  for (const Compression compression : compressions) {
    const auto path =
        scratch.write("file", compressed(record_header(INT32_MAX) + "data", compression));
    expect_within_memory(4 << 20,
                         [&] { return read_all(path).error->code == ErrorCode::malformed; });
  }
}

TEST_F(RecordsDeathTest, ACompressedRecordAboveTheLimitTakesNoMemory) {
  if (sanitized) GTEST_SKIP() << no_room_for_sanitizers;
  for (const Compression compression : {Compression::gzip, Compression::snappy}) {
    write_records(scratch / "file", {std::string(16 << 20, 'x')}, compression);
    expect_within_memory(4 << 20, [&] {
      RecordReader reader = RecordReader::open(scratch / "file", {1 << 20}).value();
      return read_all(reader).error->code == ErrorCode::limit_exceeded;
    });
  }
}

TEST_F(RecordsDeathTest, MemoryStaysFlatHoweverLongTheFileIs) {
  if (sanitized) GTEST_SKIP() << no_room_for_sanitizers;
  const std::string record(1000, 'x');
  constexpr std::size_t count = 32 * 1024;
  for (const Compression compression : {Compression::none, Compression::gzip}) {
    expect_within_memory(8 << 20, [&] {
      RecordWriter writer = RecordWriter::create(scratch / "file", {compression}).value();
      for (std::size_t i = 0; i < count; ++i) writer.write(record).value();
      writer.close().value();
      RecordReader reader = RecordReader::open(scratch / "file").value();
      std::size_t found = 0;
      while (found < count / 2 && reader.next().value()) ++found;
      while (const std::size_t size = reader.next_batch(100).value().size()) found += size;
      return found == count;
    });
  }
}

}  // namespace
}  // namespace tensorwire::test
