#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>

#include <map>
#include <set>

#include "support/assertions.h"
#include "support/corpus.h"
#include "support/reference_message.h"
#include "tensorwire/message.h"

namespace tensorwire::test {
namespace {

using google::protobuf::DescriptorPool;

// Runs with the upstream descriptors, and with the shipped types that stand for them.
class OutsideCorpus : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(outside_data())) GTEST_SKIP() << "the outside corpus is absent";
    for (const char* name :
         {"messages/tensorflow.desc", "messages/hydrosphere.desc", "onnx/onnx.desc"}) {
      google::protobuf::FileDescriptorSet files;
      ASSERT_TRUE(files.ParseFromString(file_content(outside_data() / name)));
      for (const auto& file : files.file()) ASSERT_NE(pool_.BuildFile(file), nullptr);
    }
  }

  const google::protobuf::Message& prototype(const std::string& name) {
    if (GetParam()) return *factory_.GetPrototype(pool_.FindMessageTypeByName(name));
    std::string shipped = "tensorwire.proto." + name;
    if (const auto at = shipped.find("tensorflow."); at != std::string::npos) shipped.erase(at, 11);
    return *google::protobuf::MessageFactory::generated_factory()->GetPrototype(
        DescriptorPool::generated_pool()->FindMessageTypeByName(shipped));
  }

  void expect_rows(const std::filesystem::path& file, const std::string& type,
                   const std::multiset<std::string>& rows) {
    const std::string wire = file_content(file);
    const DecodeOptions options{.external_data_dir = file.parent_path()};
    const std::unique_ptr<google::protobuf::Message> rest(prototype(type).New());
    const auto parsed = parse(wire, *rest, options);
    ASSERT_TRUE(succeeded(parsed));
    const std::string written = serialize(*rest, *parsed, {.align = true}).value();

    for (const std::string* bytes : {&wire, &written}) {
      std::multiset<std::string> found;
      for (const TensorRef& ref : find_tensors(*bytes, *rest->GetDescriptor(), options).value()) {
        std::string crc = "-";
        if (const SharedTensor* tensor = parsed->find(ref.path)) {
          crc = checksum(*tensor);
          ASSERT_EQ(outcome(ref.decode()), identity(*tensor));
          ASSERT_EQ(outcome(ref.map()), identity(*tensor));
        }
        found.insert(ref.path + ' ' + std::string(to_string(ref.info.dtype)) + ' ' +
                     to_string(ref.info.shape) + ' ' + crc);
      }
      EXPECT_EQ(found, rows);
    }
    if (!GetParam()) {
      EXPECT_EQ(compare_with_protobuf(wire, *rest).difference, "");
    }
  }

 private:
  DescriptorPool pool_;
  google::protobuf::DynamicMessageFactory factory_;
};

TEST_P(OutsideCorpus, EveryRowMatchesBeforeAndAfterARoundTrip) {
  std::size_t row_count = 0;
  for (const char* folder : {"messages", "onnx"}) {
    std::map<std::pair<std::string, std::string>, std::multiset<std::string>> files;
    for (const auto& row : read_table(outside_data() / folder / "manifest.tsv")) {
      auto& rows = files[{row[0], row[1]}];
      if (row[2] != "-") rows.insert(row[2] + ' ' + row[3] + ' ' + row[4] + ' ' + row[5]);
      ++row_count;
    }
    for (const auto& [file, rows] : files) {
      SCOPED_TRACE(file.first);
      expect_rows(outside_data() / folder / file.first, file.second, rows);
    }
  }
  EXPECT_GT(row_count, 2600U);
}

TEST_P(OutsideCorpus, EveryBadOnnxFileIsRefused) {
  const auto rows = read_table(outside_data() / "onnx" / "errors.tsv");
  ASSERT_FALSE(rows.empty());
  for (const auto& row : rows) {
    const std::filesystem::path file = outside_data() / "onnx" / row[0];
    const std::unique_ptr<google::protobuf::Message> rest(prototype(row[1]).New());
    const auto parsed = parse(file_content(file), *rest,
                              {.lenient = true, .external_data_dir = file.parent_path()});
    const bool missing = row[0].ends_with("missing_file.onnx");
    EXPECT_TRUE(refused(parsed, missing ? ErrorCode::io : ErrorCode::invalid_tensor)) << row[0];
  }
}

INSTANTIATE_TEST_SUITE_P(Descriptors, OutsideCorpus, testing::Bool(),
                         [](const auto& test) { return test.param ? "upstream" : "shipped"; });

}  // namespace
}  // namespace tensorwire::test
