#include <unistd.h>

#include "records/examples.h"
#include "records/tfrecord.h"
#include "support/assertions.h"
#include "support/files.h"
#include "support/memory_cap.h"

namespace tensorwire::test {
namespace {

using Batches = std::vector<Integers>;

// Each Example has its own id, and text that follows from it, so that a mix-up would show.
class ExampleFiles : public testing::Test {
 protected:
  static std::string text_for(std::int64_t id) {
    return std::string(static_cast<std::size_t>(id % 997 == 5 ? 300'000 : id * 37 % 900),
                       static_cast<char>(id));
  }

  static std::string example_for(std::int64_t id) {
    return example_of(entry("id", int64_list({id})) + entry("text", bytes_list({text_for(id)})));
  }

  // Files of these numbers of Examples, in each compression in turn.
  void write_files(const std::vector<int>& counts) {
    for (std::size_t i = 0; i < counts.size(); ++i) {
      std::vector<std::string> records;
      for (int j = 0; j < counts[i]; ++j) {
        all_ids.push_back(std::ssize(all_ids));
        records.push_back(example_for(all_ids.back()));
      }
      paths.push_back(scratch.write("part-" + std::to_string(10000 + i),
                                    compressed(framed(records), compressions[i % 4])));
    }
  }

  ExampleReader open(const ExampleReaderOptions& options) const {
    return ExampleReader::open(paths, specs, options).value();
  }

  // Reads to the end or an error, and returns the ids.
  Batches read(ExampleReader reader) {
    Batches batches;
    ExampleBatch batch;
    Result<bool> found = true;
    while ((found = reader.next(batch)) && *found) {
      const Integers& ids = batches.emplace_back(elements<std::int64_t>(*batch.values.find("id")));
      const Strings texts = batch.values.find("text")->strings().value();
      for (std::size_t i = 0; i < ids.size(); ++i) EXPECT_TRUE(texts[i] == text_for(ids[i]));
    }
    const Result<bool> again = reader.next(batch);
    if (found) {
      EXPECT_FALSE(again.value());
      EXPECT_EQ(batch.values.find("id")->shape(), Shape{0});
    } else {
      EXPECT_TRUE(refused(again, found.error().code, found.error().message));
      EXPECT_TRUE(batch.values.empty());
    }
    ending = std::move(found);
    return batches;
  }

  static Integers joined(const Batches& batches) {
    Integers ids;
    for (const Integers& batch : batches) ids.insert(ids.end(), batch.begin(), batch.end());
    return ids;
  }

  static Integers sorted(Integers ids) {
    std::ranges::sort(ids);
    return ids;
  }

  const std::vector<FeatureSpec> specs = {{"id", DType::int64, Shape{}},
                                          {"text", DType::string, Shape{}}};
  ScratchFolder scratch;
  std::vector<std::filesystem::path> paths;
  Integers all_ids;
  Result<bool> ending = true;
};

using ExampleReaders = ExampleFiles;
using ConcurrentExampleReaders = ExampleFiles;
using ExampleReadersDeathTest = ExampleFiles;

TEST_F(ExampleReaders, GiveFullBatchesInOrderAcrossFiles) {
  write_files({700, 0, 1, 900, 0});
  const Batches batches = read(open({.batch_size = 500}));
  EXPECT_EQ(joined(batches), all_ids);
  ASSERT_EQ(batches.size(), 4U);
  EXPECT_EQ(batches.back().size(), 101U);
  EXPECT_EQ(read(open({.batch_size = 500, .drop_remainder = true})).size(), 3U);
  EXPECT_EQ(read(open({.batch_size = 1601, .drop_remainder = true})).size(), 1U);
  EXPECT_EQ(read(open({.batch_size = SIZE_MAX})), Batches{all_ids});
}

TEST_F(ExampleReaders, TakeFilesInEverySpelling) {
  write_files({2, 3});
  scratch.write("part-10000.partial", "not whole");
  std::filesystem::create_directory(scratch / "part-folder");
  const auto ids_of = [&](const RecordFiles& files) {
    return joined(read(ExampleReader::open(files, specs).value()));
  };
  const std::string glob = scratch / "part-*";
  EXPECT_EQ(ids_of(glob), all_ids);
  EXPECT_EQ(ids_of(glob.c_str()), all_ids);
  EXPECT_EQ(ids_of(std::string_view(glob)), all_ids);
  EXPECT_EQ(ids_of({glob}), all_ids);
  EXPECT_EQ(ids_of({paths[0].c_str(), paths[1].c_str()}), all_ids);
  EXPECT_EQ(ids_of({paths[1], paths[0]}), (Integers{2, 3, 4, 0, 1}));
  EXPECT_EQ(ids_of(std::vector<std::string>{paths[0], paths[1]}), all_ids);
  EXPECT_EQ(ids_of(std::span(paths).first(1)), (Integers{0, 1}));
  EXPECT_EQ(ids_of(scratch.write("a[1]", framed({example_for(7)}))), Integers{7});
}

TEST_F(ExampleReaders, RefuseWhatTheyCannotReadWhenOpened) {
  write_files({1});
  EXPECT_TRUE(refused(ExampleReader::open(scratch / "train-*", specs), ErrorCode::not_found,
                      "train-*: no file matches"));
  EXPECT_TRUE(refused(ExampleReader::open({}, specs), ErrorCode::not_found));
  EXPECT_EQ(ExampleReader::open({paths[0], "absent"}, specs).error().system_error, ENOENT);
  EXPECT_EQ(ExampleReader::open(scratch.path(), specs).error().system_error, EISDIR);
  EXPECT_FALSE(ExampleReader::open(paths, specs, {.batch_size = 0}));
  EXPECT_FALSE(ExampleReader::open(paths, specs, {.shard = 2, .shard_count = 2}));
  EXPECT_FALSE(ExampleReader::open(paths, {{"x", DType::complex64}}));
}

TEST_F(ExampleReaders, ShuffleByTheSeed) {
  write_files({100, 100, 100});
  const Integers first = joined(read(open({.batch_size = 7, .shuffle = 50, .seed = 1})));
  EXPECT_EQ(sorted(first), all_ids);
  EXPECT_EQ(joined(read(open({.batch_size = 64, .shuffle = 50, .seed = 1}))), first);
  EXPECT_NE(joined(read(open({.shuffle = 50, .seed = 2}))), first);
  EXPECT_EQ(joined(read(open({.interleave = 2}))).at(3), 101);

  // With room for all of them, each record is as likely as another to come first.
  paths = {scratch.write("three", framed({example_for(0), example_for(1), example_for(2)}))};
  std::array<int, 3> firsts{};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    ++firsts.at(read(open({.shuffle = SIZE_MAX, .seed = seed}))[0][0]);
  }
  for (const int count : firsts) EXPECT_NEAR(count, 100, 30);
}

TEST_F(ExampleReaders, OfAllShardsGiveEveryRecordOnce) {
  write_files({40, 3, 0, 700, 41});
  for (const std::size_t count : {1, 2, 3, 5, 7}) {
    Batches shards;
    for (std::size_t shard = 0; shard < count; ++shard) {
      shards.push_back(joined(read(
          open({.shuffle = shard % 2 * 30, .seed = shard, .shard = shard, .shard_count = count}))));
    }
    EXPECT_EQ(sorted(joined(shards)), all_ids) << count;
  }
}

TEST_F(ConcurrentExampleReaders, GiveTheSameBatchesOnAnyNumberOfThreads) {
  write_files({1500, 0, 2500, 3, 1, 800, 1200, 5, 5, 5, 900});
  for (const std::size_t shuffle : {0, 300}) {
    ExampleReaderOptions options{.batch_size = 97, .shuffle = shuffle, .seed = 3};
    const Batches expected = read(open(options));
    EXPECT_EQ(sorted(joined(expected)), all_ids);
    for (const unsigned threads : {0, 2, 3, 9}) {
      options.threads = threads;
      EXPECT_TRUE(read(open(options)) == expected) << threads;
    }
  }
}

TEST_F(ConcurrentExampleReaders, NameTheFileAndNumberOfABadRecord) {
  write_files({50, 50});
  const std::string good = framed({example_for(1), example_for(2), example_for(3)});
  for (const unsigned threads : {1, 3}) {
    for (const std::size_t shuffle : {0, 20}) {
      paths[1] = scratch.write("cut", good + "header");
      const ExampleReaderOptions options{.batch_size = 8, .threads = threads, .shuffle = shuffle};
      const std::size_t count = joined(read(open(options))).size();
      EXPECT_TRUE(refused(ending, ErrorCode::malformed, "cut: record 3 at offset"));
      EXPECT_TRUE(shuffle != 0 || count == 53);

      paths[1] = scratch.write("odd", good + framed({example_of(entry("id", float_list({1})))}));
      read(open(options));
      ASSERT_TRUE(refused(ending, ErrorCode::type_mismatch, "odd: record 3: feature \"id\""));
      EXPECT_EQ(ending.error().tensor, "id");
    }
  }
  read(ExampleReader::open(paths[1], specs, {.shard = 1, .shard_count = 2}).value());
  EXPECT_TRUE(refused(ending, ErrorCode::type_mismatch, "odd: record 3"));
  read(open({.threads = 2, .records = {.max_record_bytes = 100}}));
  EXPECT_EQ(ending.error().option, Option::max_record_bytes);
  ExampleReader reader = open({.threads = 2});
  std::filesystem::remove(paths[1]);
  EXPECT_EQ(joined(read(std::move(reader))).size(), 50U);
  EXPECT_EQ(ending.error().system_error, ENOENT);
}

TEST_F(ConcurrentExampleReaders, MayBeDroppedOrReplacedInMidFile) {
  write_files({2000, 2000, 2000});
  ExampleReader reader = open({});
  ExampleBatch batch;
  for (std::size_t batches = 0; batches < 24; ++batches) {
    reader = open({.batch_size = 50, .threads = 4, .shuffle = batches % 2 * 100});
    for (std::size_t i = 0; i < batches; ++i) ASSERT_TRUE(reader.next(batch).value());
  }
  const ExampleReader other = std::move(reader);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(refused(reader.next(batch), ErrorCode::io, "moved from"));
}

TEST_F(ConcurrentExampleReaders, LeaveAloneATensorThatIsKept) {
  write_files({400});
  ExampleReader reader = open({.batch_size = 10, .threads = 3});
  std::vector<SharedTensor> kept;
  for (ExampleBatch batch; reader.next(batch).value();) kept.push_back(*batch.values.find("id"));
  Batches batches;
  for (const SharedTensor& ids : kept) batches.push_back(elements<std::int64_t>(ids));
  EXPECT_EQ(joined(batches), all_ids);
}

TEST_F(ConcurrentExampleReaders, DoNotWaitOnAPipeForLaterBatches) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string records = framed({example_for(1), example_for(2), example_for(3)});
  ASSERT_EQ(write(ends[1], records.data(), records.size()), std::ssize(records));
  paths = {"/dev/fd/" + std::to_string(ends[0])};
  ExampleBatch batch;
  EXPECT_TRUE(open({.batch_size = 2, .threads = 3}).next(batch).value());
  EXPECT_EQ(elements<std::int64_t>(*batch.values.find("id")), (Integers{1, 2}));
  for (const int end : ends) close(end);
}

TEST_F(ExampleReadersDeathTest, MayBeDroppedInTheChildOfAFork) {
  write_files({3000, 3000});
  std::optional reader = open({.batch_size = 10, .threads = 3});
  ExampleBatch batch;
  const auto in_child = [&](bool has_started) {
    alarm(20);
    const bool is_right = reader->next(batch).has_value() != has_started;
    reader.reset();
    std::_Exit(is_right ? 0 : 1);
  };
  EXPECT_EXIT(in_child(false), testing::ExitedWithCode(0), "");
  ASSERT_TRUE(reader->next(batch).value());
  EXPECT_EXIT(in_child(true), testing::ExitedWithCode(0), "");
  EXPECT_EQ(joined(read(std::move(*reader))).size(), all_ids.size() - 10);
}

TEST_F(ExampleReadersDeathTest, TakeLittleMemoryHoweverManyFilesThereAre) {
  if (sanitized) GTEST_SKIP() << no_room_for_sanitizers;
  const auto small = scratch.write("small", framed({example_for(1)}));
  const auto large = scratch.write("large", framed(std::vector(2000, example_for(20))));
  paths.assign(3000, small);
  paths.insert(paths.end(), 40, large);
  for (const std::size_t shuffle : {0, 1000}) {
    expect_within_memory(16 << 20, [&] {
      ExampleReader reader = open({.shuffle = shuffle});
      std::int64_t count = 0;
      for (ExampleBatch batch; reader.next(batch).value();) {
        count += batch.values.find("id")->shape()[0];
      }
      return count == 83'000;
    });
  }
}

std::string described(const std::vector<FeatureSpec>& specs) {
  std::string text;
  for (const FeatureSpec& spec : specs) {
    text += spec.name + (spec.rename.empty() ? "" : '>' + spec.rename) + ' ' +
            std::string(to_string(spec.dtype)) + (spec.shape ? to_string(*spec.shape) : "") +
            (spec.sequence ? " steps" : "") + (spec.allow_missing ? "?" : "") + "; ";
  }
  return text;
}

TEST(InferFeatures, GivesSpecsThatReadTheFiles) {
  const ScratchFolder scratch;
  const std::string always = entry("id", int64_list({1})) + entry("point", float_list({1, 2}));
  const std::string frames = entry("id", steps_of({float_list({1, 2, 3}), float_list({4, 5, 6})}));
  scratch.write("a",
                framed({sequence_of(always + entry("words", bytes_list({"a"})) +
                                        entry("rare", int64_list({1})) + entry("none", ""),
                                    frames + entry("tags", steps_of({bytes_list({"a"}), ""})))}));
  scratch.write("b",
                compressed(framed({example_of(always + entry("words", bytes_list({"a", "b"})))}),
                           Compression::gzip));
  const std::vector<FeatureSpec> specs = infer_features(scratch / "?").value();
  EXPECT_EQ(described(specs),
            "id int64[]; point float32[2]; rare int64; words string; "
            "id>id_list float32[3] steps?; tags string steps; ");
  ExampleBatch batch;
  ASSERT_TRUE(ExampleReader::open(scratch / "?", specs).value().next(batch).value());
  EXPECT_EQ(batch.values.find("id_list")->shape(), (Shape{2, 2, 3}));
  EXPECT_EQ(described(infer_features({scratch / "b", scratch / "a"}, 1).value()),
            "id int64[]; point float32[2]; words string[2]; ");
}

TEST(InferFeatures, RefusesRecordsThatNoSpecsRead) {
  const ScratchFolder scratch;
  const auto infer = [&](const std::string& content) {
    return infer_features(scratch.write("file", content));
  };
  const std::string first = framed({example_of(entry("x", int64_list({1})))});
  EXPECT_TRUE(refused(infer(first + framed({example_of(entry("x", float_list({1})))})),
                      ErrorCode::type_mismatch, "file: record 1: feature \"x\""));
  EXPECT_TRUE(refused(infer(first + "cut"), ErrorCode::malformed, "file: record 1"));
  EXPECT_TRUE(refused(infer(framed({bytes_field(3, "brain.Event:2")})), ErrorCode::type_mismatch,
                      "expected an Example"));
  EXPECT_TRUE(infer("").value().empty());
}

}  // namespace
}  // namespace tensorwire::test
