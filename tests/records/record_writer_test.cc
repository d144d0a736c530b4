#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "records/tfrecord.h"
#include "support/assertions.h"
#include "support/files.h"

namespace tensorwire::test {
namespace {

using RecordList = std::vector<std::string>;
using FileNames = std::set<std::string>;

class RecordWriters : public testing::TestWithParam<Compression> {
 protected:
  RecordWriter writer_of(const RecordList& records, bool append = false) const {
    RecordWriter writer = RecordWriter::create(path, {GetParam(), append}).value();
    for (const std::string& record : records) writer.write(record).value();
    return writer;
  }

  // The records of a file that must be whole.
  static RecordList whole(const std::filesystem::path& file) {
    const Reading reading = read_all(file);
    if (reading.error) ADD_FAILURE() << reading.error->message;
    return reading.records;
  }

  ScratchFolder scratch;
  const std::filesystem::path path = scratch / "file";
  const std::filesystem::path partial = scratch / "file.partial";
};

TEST_P(RecordWriters, ReplaceTheFileOnlyWhenClosed) {
  scratch.write("file", "old");
  RecordWriter writer = writer_of({"new"});
  ASSERT_TRUE(succeeded(writer.flush()));
  EXPECT_EQ(file_content(path), "old");
  ASSERT_TRUE(succeeded(writer.write(std::string("newer"))));
  ASSERT_TRUE(succeeded(writer.close()));
  EXPECT_EQ(whole(path), (RecordList{"new", "newer"}));
  EXPECT_EQ(names_in(scratch.path()), FileNames{"file"});
  EXPECT_TRUE(refused(writer.write({}), ErrorCode::io, "closed"));
  EXPECT_TRUE(refused(writer.discard(), ErrorCode::io, "closed"));
  EXPECT_TRUE(refused(RecordWriter::create(scratch / "no/folder"), ErrorCode::io, "no/folder"));
}

TEST_P(RecordWriters, ThatAreDroppedKeepTheOldFileAndTheirRecords) {
  scratch.write("file", "old");
  constexpr auto owner_only = std::filesystem::perms{0600};
  std::filesystem::permissions(path, owner_only);
  writer_of({});
  EXPECT_EQ(names_in(scratch.path()), FileNames{"file"});
  const RecordList records = mixed_records(1000, 12);
  writer_of(records);
  EXPECT_EQ(file_content(path), "old");
  EXPECT_TRUE(whole(partial) == records);
  EXPECT_EQ(std::filesystem::status(partial).permissions(), owner_only);
}

TEST_P(RecordWriters, NeverWriteOverAnEarlierPartialFile) {
  writer_of({"first"});
  writer_of({"second"});
  EXPECT_EQ(whole(partial), RecordList{"second"});
  ASSERT_TRUE(succeeded(writer_of({"third"}).close()));
  EXPECT_EQ(whole(partial), RecordList{"second"});
  EXPECT_EQ(whole(scratch / "file.1.partial"), RecordList{"first"});
}

TEST_P(RecordWriters, OfOneNameDoNotMixTheirRecords) {
  RecordWriter first = writer_of({"first"});
  RecordWriter second = writer_of({"second"});
  ASSERT_TRUE(succeeded(second.flush()));
  ASSERT_TRUE(succeeded(first.close()));
  EXPECT_EQ(whole(path), RecordList{"first"});
  ASSERT_TRUE(succeeded(second.close()));
  EXPECT_EQ(whole(path), RecordList{"second"});
  EXPECT_EQ(names_in(scratch.path()), FileNames{"file"});
}

TEST_P(RecordWriters, WriteThroughALink) {
  std::filesystem::create_directory(scratch / "real");
  std::filesystem::create_symlink("real/data", path);
  ASSERT_TRUE(succeeded(writer_of({"one"}).close()));
  EXPECT_EQ(whole(scratch / "real/data"), RecordList{"one"});
  EXPECT_TRUE(std::filesystem::is_symlink(path));
}

TEST_P(RecordWriters, LeaveTheBlobsOfAModelCacheAlone) {
  const std::string blob = "blobs/" + std::string(64, 'a');
  const std::string content = compressed(framed({"shared"}), GetParam());
  scratch.write("datasets--a--b/" + blob, content);
  const auto link = scratch / "datasets--a--b/snapshots/main/train";
  std::filesystem::create_directories(link.parent_path());
  std::filesystem::create_symlink("../../" + blob, link);
  std::filesystem::create_symlink(link, path);
  EXPECT_TRUE(
      refused(RecordWriter::create(path, {GetParam(), true}), ErrorCode::unsupported, "blob"));
  ASSERT_TRUE(succeeded(writer_of({"own"}).close()));
  EXPECT_EQ(whole(link), RecordList{"own"});
  EXPECT_EQ(file_content(scratch / ("datasets--a--b/" + blob)), content);
}

TEST_P(RecordWriters, FlushToAPipe) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  auto writer = RecordWriter::create("/dev/fd/" + std::to_string(ends[1]), {GetParam()}).value();
  ASSERT_TRUE(succeeded(writer.write(std::string("one"))));
  ASSERT_TRUE(succeeded(writer.flush()));
  RecordReader reader = RecordReader::open("/dev/fd/" + std::to_string(ends[0])).value();
  EXPECT_EQ(text_of(reader.next().value().value()), "one");
  EXPECT_TRUE(succeeded(writer.close()));
  for (const int end : ends) close(end);
}

TEST_P(RecordWriters, ThatDiscardLeaveNothing) {
  scratch.write("file", "old");
  RecordWriter writer = writer_of({"new"});
  ASSERT_TRUE(succeeded(writer.flush()));
  ASSERT_TRUE(succeeded(writer.discard()));
  EXPECT_EQ(file_content(path), "old");
  EXPECT_EQ(names_in(scratch.path()), FileNames{"file"});
  EXPECT_TRUE(refused(writer.close(), ErrorCode::io, "discarded"));
}

TEST_P(RecordWriters, AppendInPlace) {
  ASSERT_TRUE(succeeded(writer_of({"one"}, true).close()));
  if (GetParam() == Compression::zlib) {
    EXPECT_TRUE(refused(RecordWriter::create(path, {GetParam(), true}), ErrorCode::unsupported,
                        "second zlib stream"));
    return;
  }
  {
    RecordWriter writer = writer_of({"two"}, true);
    ASSERT_TRUE(succeeded(writer.flush()));
    EXPECT_EQ(whole(path), (RecordList{"one", "two"}));
    EXPECT_TRUE(
        refused(RecordWriter::create(path, {GetParam(), true}), ErrorCode::io, "another writer"));
    ASSERT_TRUE(succeeded(writer.write(std::string("three"))));
  }
  ASSERT_TRUE(succeeded(writer_of({std::string(1 << 20, 'x')}, true).discard()));
  EXPECT_EQ(whole(path), (RecordList{"one", "two", "three"}));
  EXPECT_EQ(names_in(scratch.path()), FileNames{"file"});
}

TEST_P(RecordWriters, AppendOnlyToAWholeFileOfTheirCompression) {
  const std::string content = compressed(framed({"one", "two"}), GetParam());
  const std::string cut = content.substr(0, content.size() - 1);
  scratch.write("file", cut);
  EXPECT_TRUE(refused(RecordWriter::create(path, {GetParam(), true}), ErrorCode::malformed,
                      "file: cannot append: record "));
  EXPECT_EQ(file_content(path), cut);
  scratch.write("file", content);
  const auto other = GetParam() == Compression::none ? Compression::gzip : Compression::none;
  EXPECT_TRUE(refused(RecordWriter::create(path, {other, true}), ErrorCode::unsupported,
                      "the file's compression"));
  EXPECT_EQ(file_content(path), content);
}

using RecordWritersDeathTest = RecordWriters;

TEST_P(RecordWritersDeathTest, ThatAreKilledKeepWhatTheyFlushed) {
  const RecordList records = mixed_records(100, 9);
  const auto run = [&] {
    RecordWriter writer = writer_of(records);
    writer.flush().value();
    writer.write(std::string("not flushed")).value();
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(run(), testing::KilledBySignal(SIGKILL), "");
  const Reading reading = read_all(partial);
  EXPECT_TRUE(reading.records == records);
  EXPECT_EQ(reading.error.has_value(), GetParam() == Compression::zlib);
}

TEST_P(RecordWritersDeathTest, ThatFailKeepTheOldFileAndWholeRecords) {
  scratch.write("file", "old");
  std::mt19937_64 random(1);
  RecordList records(600, std::string(1000, '\0'));
  for (std::string& record : records) {
    for (char& byte : record) byte = static_cast<char>(random());
  }
  const auto run = [&] {
    const rlimit cap{300'000, 300'000};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &cap);
    RecordWriter writer = writer_of({});
    for (const std::string& record : records) static_cast<void>(writer.write(record));
    const auto closed = writer.close();
    const bool is_right =
        refused(closed, ErrorCode::io, "file.partial") && closed.error().system_error == EFBIG;
    std::_Exit(is_right ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(file_content(path), "old");
  const RecordList kept = whole(partial);
  EXPECT_GE(kept.size(), GetParam() == Compression::none ? 300'000 / 1016U : 230U);
  records.resize(kept.size());
  EXPECT_TRUE(kept == records);
}

TEST_P(RecordWritersDeathTest, ThatAForkedChildDropsWriteNothing) {
  std::optional<RecordWriter> writer = writer_of({"once"});
  const auto run = [&] {
    writer.reset();
    std::_Exit(0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  ASSERT_TRUE(succeeded(writer->close()));
  EXPECT_EQ(whole(path), RecordList{"once"});
}

std::string compression_name(const testing::TestParamInfo<Compression>& test) {
  return std::string(to_string(test.param));
}

INSTANTIATE_TEST_SUITE_P(Each, RecordWriters, testing::ValuesIn(compressions), compression_name);
INSTANTIATE_TEST_SUITE_P(Each, RecordWritersDeathTest, testing::ValuesIn(compressions),
                         compression_name);

}  // namespace
}  // namespace tensorwire::test
