#include <set>

#include "cli/command.h"
#include "support/corpus.h"
#include "support/wire.h"
#include "tensorwire/example.h"
#include "tensorwire/records.h"

namespace tensorwire::test {
namespace {

class Records : public CommandTest {
 protected:
  static std::string example(std::int64_t label) {
    NamedTensors features;
    features.set("label", tensor_from(std::vector{label}));
    features.set("pixels", tensor_from(std::vector<float>{0.5, 1}));
    return encode_example(features).value();
  }

  std::string file_of(const std::vector<std::string>& records,
                      Compression compression = Compression::none) {
    RecordWriter writer = RecordWriter::create(folder_ / "data", {compression}).value();
    for (const std::string& record : records) writer.write(record).value();
    writer.close().value();
    return folder_ / "data";
  }
};

TEST_F(Records, EachFeatureOfAnExampleIsATensor) {
  for (const Compression compression : {Compression::none, Compression::gzip, Compression::zlib}) {
    const std::string file = file_of({example(7), "", example(9)}, compression);
    EXPECT_TRUE(prints(run_command({"list", "-"}, {.input = file}),
                       "3 records of tensorflow.Example: 4 tensors"));
    EXPECT_TRUE(prints(
        run_command({"show", file, "--tensor", R"(record[2].features.feature["label"])"}), "[9]"));
  }
  const std::string file = folder_ / "data";
  EXPECT_TRUE(prints(run_command({"show", file, "--tensor", "label"}),
                     "[7]\nmin 7  max 7  mean 7  NaN 0\n\nrecord[2]"));
  EXPECT_TRUE(refuses(run_command({"convert", file, folder_ / "x.npy", "--tensor", "label"}),
                      "several records"));
  EXPECT_TRUE(refuses(run_command({"show", file, "--tensor", "labels"}), "no tensor has"));
  ASSERT_TRUE(prints(run_command({"extract", file, folder_ / "out"})));
  EXPECT_EQ(names_in(folder_ / "out"),
            (std::set<std::string>{"record_0_label.npy", "record_0_pixels.npy",
                                   "record_2_label.npy", "record_2_pixels.npy"}));
}

TEST_F(Records, ACutFileGivesItsGoodRecordsAndThenAnError) {
  const std::string content = file_content(file_of({example(7), example(9)}));
  const Outcome outcome = run_on("list", content.substr(0, content.size() - 5), {"--json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.out.find("record[0]"), std::string::npos);
  EXPECT_TRUE(outcome.out.ends_with("}\n]\n"));
  EXPECT_NE(outcome.err.find("record 1"), std::string::npos) << outcome;
}

TEST_F(Records, ARecordThatIsNoMessageHidesNoOther) {
  const Outcome outcome =
      run_command({"list", file_of({example(7), "\x0a\x7f", example(9)}), "--all"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.out.find("record[2]"), std::string::npos);
  EXPECT_NE(outcome.err.find("record[1]"), std::string::npos) << outcome;
  EXPECT_TRUE(refuses(run_command({"show", file_of({"plain text"})}), "--type"));
  EXPECT_TRUE(prints(run_command({"list", folder_.write("none.tfrecord", "")}), "0 records"));
}

TEST_F(Records, TheTableHasOneLineForEachFeatureWithItsSpec) {
  NamedTensors odd;
  odd.set("label", tensor_from(std::vector<std::int64_t>{2}));
  odd.set("pixels", tensor_from(std::vector<float>{0, 0, 3, 2}));
  const std::string file = file_of({example(7), encode_example(odd).value(), example(9)});
  EXPECT_EQ(run_command({"list", file}).out,
            "name    dtype    shape  records  size  spec\n"
            "label   int64    [1]    3        24 B  fixed []\n"
            "pixels  float32  [?]    3        32 B  ragged\n"
            "3 records of tensorflow.Example: 6 tensors, 56 B\n");
  EXPECT_TRUE(prints(run_command({"list", file, "--stats"}), "24 B  2    9    6     0    0"));
  EXPECT_TRUE(prints(run_command({"list", file, "--stats"}), "32 B  0    3    1     0    0"));
  EXPECT_TRUE(
      prints(run_command({"list", file, "--checksum"}),
             checksum(TensorView::of(
                          std::span<const std::int64_t>(std::array<std::int64_t, 3>{7, 2, 9}), {3})
                          .value())));
  EXPECT_TRUE(
      prints(run_command({"list", file, "--all"}), R"(record[1].features.feature["pixels"])"));
  EXPECT_TRUE(prints(run_command({"list", file, "--include", "lab*"}), "3 tensors"));
  EXPECT_TRUE(refuses(run_command({"list", file, "--include", "lba*"}), "lba*"));
}

TEST_F(Records, AFeatureWithNoListIsThatFeatureWithNoValues) {
  const std::string bare =
      bytes_field(1, bytes_field(1, bytes_field(1, "label") + bytes_field(2, "")));
  EXPECT_TRUE(prints(run_command({"list", file_of({bare, example(7)})}),
                     "spec\nlabel   int64    [?]    2        8 B   ragged\npixels "));
}

// A SequenceExample with no context, whose feature list "x" has these steps of small integers.
std::string sequence_example(const std::vector<std::string>& steps) {
  std::string list;
  for (const std::string& step : steps)
    list += bytes_field(1, bytes_field(3, bytes_field(1, step)));
  return bytes_field(2, bytes_field(1, bytes_field(1, "x") + bytes_field(2, list)));
}

TEST_F(Records, AFeatureListIsAMatrixOrARaggedVectorWithItsLengths) {
  const std::string even = sequence_example({"\1\2", "\3\4"});
  for (const std::string& record : {even, example(7) + even}) {
    const std::string file = file_of({record, record});
    EXPECT_TRUE(prints(run_command({"show", file, "--tensor", "x"}), "[[1 2]\n [3 4]]"));
    EXPECT_TRUE(prints(run_command({"list", file}),
                       "fixed [2] sequence\n2 records of tensorflow.SequenceExample"));
  }
  EXPECT_TRUE(prints(run_on("show", example(7) + even, {"--tensor", "x"}), "[[1 2]\n [3 4]]"));

  const std::string first =
      folder_.write("first", file_content(file_of({sequence_example({"\1", "\2\3\4"})})));
  EXPECT_TRUE(prints(run_command({"show", first, "--tensor", "x"}), "[1 2 3 4]"));
  EXPECT_TRUE(prints(run_command({"show", first, "--tensor", "x.lengths"}), "[1 3]"));
  EXPECT_EQ(run_command({"diff", first, file_of({sequence_example({"\1\2\3", "\4"})})}).status, 3);
}

class Events : public Records {
 protected:
  std::string v1_ = project_file("tests/data/events/v1/events.out.tfevents.1000.host");
  std::string v2_ = project_file("tests/data/events/v2");
  std::string curve_ = "step  loss\n0     2.5\n10    1.25\n20    0\n30    0.125\n";
};

TEST_F(Events, ATagGivesACurveOfAFileOrOfARunsFolder) {
  EXPECT_EQ(run_command({"show", v1_, "--tensor", "loss"}).out, curve_);
  EXPECT_EQ(run_command({"show", v2_, "--tensor", "loss"}).out, curve_);
  EXPECT_TRUE(
      prints(run_command({"list", v2_}), "loss     float32  []     4        16 B   0..30\n"));
  EXPECT_TRUE(prints(run_command({"list", v2_, "--json"}),
                     R"("step": 20, "file": "events.out.tfevents.1000.)"));
  EXPECT_TRUE(refuses(run_command({"diff", v2_, v2_}), "2 event files; name one"));
}

TEST_F(Events, AFolderWithAModelStillGivesItsCurves) {
  folder_.write("run/events.out.tfevents.1.host", file_content(v1_));
  ASSERT_TRUE(prints(run_command({"convert", graph_, folder_ / "run/model.safetensors"})));
  EXPECT_TRUE(prints(run_command({"list", folder_ / "run"}), "safetensors: "));
  EXPECT_TRUE(
      prints(run_command({"show", folder_ / "run", "--tensor", "dense/bias"}), "float32 [4]"));
  EXPECT_EQ(run_command({"show", folder_ / "run", "--tensor", "loss"}).out, curve_);
  ASSERT_TRUE(prints(run_command({"convert", graph_, folder_ / "run/other.npz"})));
  EXPECT_TRUE(refuses(run_command({"list", folder_ / "run"}), "several models"));
}

TEST_F(Events, HistogramsTensorsAndImagesAreListedUnderTheirTags) {
  const Outcome histogram = run_command({"show", v1_, "--tensor", "weights", "--slice", ":1,:1"});
  EXPECT_TRUE(prints(histogram, ",3]  step 30\n[[-1]]"));
  EXPECT_TRUE(prints(run_command({"show", v1_, "--tensor", "weights", "--slice", ":,2:"}),
                     "min 0  max 2  mean 0.8"));
  EXPECT_TRUE(prints(run_command({"show", v2_, "--tensor", "weights"}),
                     "[[-1  0  1]\n [ 0  1  2]\n [ 1  2  1]]"));
  EXPECT_TRUE(prints(run_command({"show", v1_, "--tensor", "matrix"}), "[[1 2]\n [3 4]]"));
  EXPECT_TRUE(prints(run_command({"show", v1_, "--tensor", "picture/image/0"}), "PNG"));
}

TEST_F(Events, AFileThatIsBeingWrittenGivesItsWholeRecords) {
  const std::string whole = file_content(v1_);
  const Outcome outcome = run_on("show", whole + whole.substr(0, 20), {"--tensor", "loss"});
  EXPECT_TRUE(prints(outcome, curve_));
  EXPECT_NE(outcome.err.find("starts at byte " + std::to_string(whole.size())), std::string::npos);
  EXPECT_TRUE(prints(run_on("show", whole + whole.substr(0, 5), {"--tensor", "loss"}), curve_));
  EXPECT_TRUE(refuses(run_command({"diff", folder_ / "input", v1_}), "end of the file"));
  EXPECT_EQ(run_on("show", whole + std::string(20, 'x'), {"--tensor", "loss"}).status, 1);
}

TEST_F(Events, TheSameValueAtAnotherStepDiffers) {
  const auto event = [](std::int64_t step) {
    return tag(1, 1) + raw<double>({1e9}) + number_field(2, step) +
           bytes_field(5, bytes_field(1, bytes_field(1, "loss") + "\x15\1\1\1\1"));
  };
  const std::string first = folder_.write("first", file_content(file_of({event(1)})));
  EXPECT_TRUE(prints(run_command({"diff", first, file_of({event(1)})})));
  EXPECT_EQ(run_command({"diff", first, file_of({event(2)})}).status, 3);
}

// Whether one line of a JSON listing has all these words.
bool has_row(const std::string& listing, const std::vector<std::string>& words) {
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    if (std::ranges::all_of(
            words, [&](const std::string& word) { return line.find(word) != std::string::npos; }))
      return true;
  }
  return false;
}

class StreamCorpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(outside_data())) GTEST_SKIP() << "no corpus at " << outside_data();
  }

  // With its type stated, and without.
  const std::array<std::string, 2>& listings(const std::filesystem::path& file,
                                             const std::string& type) {
    auto& both = listings_[file];
    if (both[0].empty()) {
      both = {run_command({"list", file, "--json", "--checksum", "--type", type}).out,
              run_command({"list", file, "--json", "--checksum"}).out};
    }
    return both;
  }

 private:
  std::map<std::filesystem::path, std::array<std::string, 2>> listings_;
};

TEST_F(StreamCorpus, ListsEveryTensorInRecords) {
  const auto rows = read_table(outside_data() / "records/tensors.tsv");
  ASSERT_GT(rows.size(), 20U);
  for (const auto& row : rows) {
    std::string path = "\"record[" + row[2] + ']';
    for (const char c : row[3] == "." ? "" : '.' + row[3]) path.append(c == '"' ? "\\" : "") += c;
    for (const std::string& listing : listings(outside_data() / "records" / row[0], row[1])) {
      EXPECT_TRUE(has_row(listing, {path + '"', '"' + row[4] + '"', row[5], row[6]}))
          << row[0] << path;
    }
  }
}

TEST_F(StreamCorpus, ListsEveryTensorOfKServe) {
  const auto rows = read_table(outside_data() / "kserve/manifest.tsv");
  ASSERT_GT(rows.size(), 20U);
  for (const auto& row : rows) {
    if (row[3] == "-") continue;
    const auto& [stated, detected] = listings(outside_data() / "kserve" / row[0], row[1]);
    EXPECT_TRUE(
        has_row(stated, {"puts[", '"' + row[3] + '"', row[4], row[5] == "-" ? "null" : row[5]}))
        << row[0];
    // The others are spelled as no writer would, which leaves their type in doubt.
    EXPECT_TRUE(!row[0].starts_with("written/") || detected == stated) << row[0];
  }
}

}  // namespace
}  // namespace tensorwire::test
