#include <set>

#include "cli/command.h"
#include "support/corpus.h"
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
