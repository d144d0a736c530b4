#include <map>

#include "records/tfrecord.h"
#include "support/assertions.h"
#include "support/corpus.h"
#include "tensorwire/event.pb.h"
#include "tensorwire/message.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::test {
namespace {

using TableRow = std::vector<std::string>;

class RecordCorpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no corpus at " << folder;
  }

  const std::vector<std::string>& records_of(const std::string& file) {
    if (!read_.contains(file)) read_[file] = read_all(folder / file).records;
    return read_[file];
  }

  std::vector<Bytes> examples_of(const std::string& file) {
    std::vector<Bytes> examples;
    for (const std::string& record : records_of(file)) examples.push_back(detail::bytes_of(record));
    return examples;
  }

  // Where TensorFlow's parser is not protobuf, protobuf's rows count.
  std::vector<TableRow> example_rows() const {
    std::vector<TableRow> rows = read_table(folder / "examples.tsv");
    for (const TableRow& other : read_table(folder / "examples_protobuf.tsv")) {
      const auto same_call = std::ranges::find_if(rows, [&](const TableRow& row) {
        return std::equal(row.begin(), row.begin() + 6, other.begin());
      });
      rows.at(static_cast<std::size_t>(same_call - rows.begin())) = other;
    }
    return rows;
  }

  const std::filesystem::path folder = outside_data() / "records";

 private:
  std::map<std::string, std::vector<std::string>> read_;
};

FeatureSpec spec_of(const TableRow& row) {
  FeatureSpec spec{row[1], row[3] == "int64"    ? DType::int64
                           : row[3] == "string" ? DType::string
                                                : DType::float32};
  if (row[2] == "ragged") return spec;
  spec.shape.emplace();
  std::istringstream sizes(row[4].substr(1, row[4].size() - 2));
  for (std::string size; std::getline(sizes, size, ',');) spec.shape->push_back(std::stoll(size));
  if (row[5] == "-") return spec;
  Tensor fallback = spec.dtype == DType::string ? Tensor::from_strings({row[5]}, {}).value()
                                                : Tensor::allocate(spec.dtype, {}).value();
  if (spec.dtype == DType::int64) fallback.values<std::int64_t>().value()[0] = std::stoll(row[5]);
  if (spec.dtype == DType::float32) fallback.values<float>().value()[0] = std::stof(row[5]);
  spec.fallback = std::move(fallback);
  return spec;
}

void expect_listed_feature(const TableRow& row, const ExampleBatch& batch) {
  const TensorView values = batch.values.view(row[1]).value();
  EXPECT_EQ(to_string(values.dtype()), row[3]);
  EXPECT_EQ(to_string(values.shape()), row[6]);
  EXPECT_EQ(checksum(values), row[7]);
  const SharedTensor* splits = batch.row_splits.find(row[1]);
  EXPECT_EQ(splits == nullptr ? "-" : checksum(*splits), row[8]);
}

TEST_F(RecordCorpus, SoundFilesGiveTheirRecords) {
  const auto rows = read_table(folder / "records.tsv");
  ASSERT_GE(rows.size(), 95U);
  for (const TableRow& row : rows) {
    for (const std::size_t batch_size : {0, 1, 7, 1024}) {
      SCOPED_TRACE(row[0] + " by " + std::to_string(batch_size));
      RecordReader reader = RecordReader::open(folder / row[0]).value();
      EXPECT_EQ(reader.compression(), row[3] == "GZIP"   ? Compression::gzip
                                      : row[3] == "ZLIB" ? Compression::zlib
                                                         : Compression::none);
      const auto [records, error] = read_all(reader, batch_size);
      ASSERT_FALSE(error) << describe(*error);
      EXPECT_EQ(std::to_string(records.size()), row[1]);
      const Tensor strings = Tensor::from_strings(records, Shape{records.size()}).value();
      EXPECT_EQ(checksum(strings), row[2]);
    }
  }
}

TEST_F(RecordCorpus, DamagedFilesGiveTheirGoodRecordsAndThenAnError) {
  auto rows = read_table(folder / "errors.tsv");
  for (const TableRow& row : read_table(folder / "lossy.tsv")) rows.push_back(row);
  ASSERT_GE(rows.size(), 36U);
  for (const TableRow& row : rows) {
    for (const std::size_t batch_size : {0, 4}) {
      SCOPED_TRACE(row[0]);
      const auto [records, error] = read_all(folder / row[0], batch_size);
      ASSERT_TRUE(error);
      EXPECT_EQ(row[1] == "-" ? "-" : std::to_string(records.size()), row[1]);
      EXPECT_EQ(error->offset, framed(records).size());
      EXPECT_NE(error->message.find("record " + std::to_string(records.size())), std::string::npos);
    }
  }
}

TEST_F(RecordCorpus, RecordsGiveTheirTensors) {
  const std::map<std::string, const google::protobuf::Descriptor*> types = {
      {"tensorflow.TensorProto", proto::TensorProto::descriptor()},
      {"tensorflow.Event", proto::Event::descriptor()},
      {"tensorflow.serving.PredictionLog", proto::serving::PredictionLog::descriptor()}};
  const auto rows = read_table(folder / "tensors.tsv");
  ASSERT_GE(rows.size(), 94U);
  for (const TableRow& row : rows) {
    SCOPED_TRACE(row[0] + ' ' + row[2] + ' ' + row[3]);
    const auto refs =
        find_tensors(records_of(row[0]).at(std::stoul(row[2])), *types.at(row[1])).value();
    const auto ref = std::ranges::find(refs, row[3], &TensorRef::path);
    ASSERT_NE(ref, refs.end());
    const Tensor tensor = ref->decode().value();
    EXPECT_EQ(to_string(tensor.dtype()), row[4]);
    EXPECT_EQ(to_string(tensor.shape()), row[5]);
    EXPECT_EQ(checksum(tensor), row[6]);
  }
}

TEST_F(RecordCorpus, EachFeatureGivesItsValuesOrAnError) {
  const auto rows = example_rows();
  ASSERT_GE(rows.size(), 816U);
  ExampleBatch batch;
  for (const TableRow& row : rows) {
    SCOPED_TRACE(testing::PrintToString(row));
    const ExampleParser parser = ExampleParser::create({spec_of(row)}).value();
    for (int round = 0; round < 2; ++round) {
      const auto parsed = parser.parse(examples_of(row[0]), batch);
      EXPECT_EQ(parsed.has_value(), row[6] != "error") << (parsed ? "" : describe(parsed.error()));
      if (parsed && row[6] != "error") expect_listed_feature(row, batch);
    }
  }
}

TEST_F(RecordCorpus, SoundFeaturesGiveTheSameWhenAskedForTogether) {
  std::map<std::string, std::map<std::string, TableRow>> files;
  for (const TableRow& row : example_rows()) {
    if (row[6] != "error") files[row[0]].emplace(row[1], row);
  }
  ASSERT_GE(files.size(), 40U);
  ExampleBatch batch;
  for (const auto& [file, rows] : files) {
    SCOPED_TRACE(file);
    std::vector<FeatureSpec> specs;
    for (const auto& named : rows) specs.push_back(spec_of(named.second));
    const ExampleParser parser = ExampleParser::create(specs).value();
    ASSERT_TRUE(succeeded(parser.parse(examples_of(file), batch)));
    EXPECT_EQ(batch.values.size(), rows.size());
    for (const auto& named : rows) expect_listed_feature(named.second, batch);
  }
}

}  // namespace
}  // namespace tensorwire::test
