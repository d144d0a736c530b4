#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <random>
#include <thread>

#include "formats/tfrecord/reader.h"
#include "records/tfrecord.h"
#include "support/assertions.h"
#include "support/files.h"
#include "support/memory_cap.h"
#include "support/slices.h"

namespace tensorwire::test {
namespace {

constexpr std::array compressions = {Compression::none, Compression::gzip, Compression::zlib};

// Of sizes on both sides of every buffer's.
std::vector<std::string> mixed_records(std::size_t count, unsigned widest_bits) {
  std::mt19937_64 random(count);
  std::vector<std::string> records(count);
  for (std::string& record : records) {
    record.resize(random() % (std::size_t{1} << random() % (widest_bits + 1)));
    for (std::size_t i = 0; i < record.size(); i += 1 + i / 64)
      record[i] = static_cast<char>(random());
  }
  return records;
}

void write_records(const std::filesystem::path& path, const std::vector<std::string>& records,
                   Compression compression = Compression::none) {
  RecordWriter writer = RecordWriter::create(path, {compression}).value();
  for (const std::string& record : records) writer.write(record).value();
  writer.close().value();
}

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
        EXPECT_EQ(reader.compression(), compression);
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
  const auto path = scratch.write("file", framed({"four", "five!"}));
  RecordReader reader = RecordReader::open(path, {.max_record_bytes = 4}).value();
  EXPECT_TRUE(succeeded(reader.next()));
  EXPECT_TRUE(refused(reader.next(), ErrorCode::limit_exceeded, "max_record_bytes"));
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

TEST_F(Records, AppearOnlyWhenTheWriterIsClosed) {
  const auto path = scratch.write("file", "old");
  for (const Compression compression : compressions) {
    RecordWriter dropped = RecordWriter::create(path, {compression}).value();
    ASSERT_TRUE(succeeded(dropped.write(std::string(1 << 20, 'x'))));
  }
  EXPECT_EQ(names_in(scratch.path()), std::set<std::string>{"file"});
  RecordWriter writer = RecordWriter::create(path).value();
  ASSERT_TRUE(succeeded(writer.write(std::string("new"))));
  EXPECT_EQ(file_content(path), "old");
  ASSERT_TRUE(succeeded(writer.close()));
  EXPECT_EQ(file_content(path), framed({"new"}));
  EXPECT_TRUE(refused(writer.write({}), ErrorCode::io, "closed"));
  EXPECT_TRUE(refused(RecordWriter::create(scratch / "no/folder"), ErrorCode::io, "no/folder"));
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

TEST_F(RecordsDeathTest, AWriterThatFailsLeavesTheOldFileAndStaysFailed) {
  const auto path = scratch.write("file", "old");
  const auto run = [&] {
    const rlimit cap{1 << 16, 1 << 16};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &cap);
    RecordWriter writer = RecordWriter::create(path).value();
    const bool failed =
        !writer.write(std::string(1 << 22, 'x')) && !writer.write({}) && !writer.close();
    std::_Exit(failed ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(file_content(path), "old");
  EXPECT_EQ(names_in(scratch.path()), std::set<std::string>{"file"});
}

TEST_F(RecordsDeathTest, AClaimedLengthTakesNoMemory) {
  if (sanitized) GTEST_SKIP() << no_room_for_sanitizers;
  for (const Compression compression : compressions) {
    const auto path =
        scratch.write("file", compressed(record_header(INT32_MAX) + "data", compression));
    expect_within_memory(4 << 20,
                         [&] { return read_all(path).error->code == ErrorCode::malformed; });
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
