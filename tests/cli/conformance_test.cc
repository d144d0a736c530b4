#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/command.h"
#include "support/corpus.h"

namespace tensorwire::test {
namespace {

using Row = std::vector<std::string>;
using Listing = std::multiset<Row>;  // of path, dtype, shape and crc32

enum class TypeFrom { shipped_schema, descriptor_set, detection };

std::string name_of_case(const testing::TestParamInfo<TypeFrom>& info) {
  return std::array{"ShippedSchema", "DescriptorSet", "Detection"}[info.index];
}

std::vector<Row> rows_of(const std::filesystem::path& manifest) {
  std::vector<Row> rows = read_table(manifest);
  EXPECT_GT(rows.size(), 20U) << manifest;
  return rows;
}

Listing listing_of(const Outcome& outcome) {
  EXPECT_TRUE(prints(outcome));
  google::protobuf::ListValue tensors;
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(outcome.out, &tensors).ok()) << outcome;
  Listing listing;
  std::size_t at = 0;
  for (const auto& tensor : tensors.values()) {
    const auto& fields = tensor.struct_value().fields();
    // Sizes are taken from the text, since a JSON parser rounds those above 2^53.
    at = outcome.out.find('[', outcome.out.find("\"shape\": ", at));
    const std::string shape = outcome.out.substr(at, outcome.out.find(']', at) + 1 - at);
    // The manifests list TensorProtos alone.
    const std::string& encoding = fields.at("encoding").string_value();
    if (encoding == "sparse" || encoding == "attribute") continue;
    const auto& crc = fields.at("crc32");
    listing.insert({fields.at("path").string_value(), fields.at("dtype").string_value(), shape,
                    crc.has_null_value() ? "-" : crc.string_value()});
  }
  return listing;
}

class Corpus : public testing::TestWithParam<TypeFrom> {
 protected:
  static Outcome list(const std::filesystem::path& file, const std::string& type,
                      bool lenient = false) {
    Arguments arguments{"list", file, "--json", "--checksum"};
    if (lenient) arguments.emplace_back("--lenient");
    if (GetParam() != TypeFrom::detection) arguments.push_back("--type=" + type);
    if (GetParam() == TypeFrom::descriptor_set) {
      const std::string owner = type.substr(0, type.find('.'));
      const auto set = outside_data() / (owner == "onnx" ? "onnx" : "messages") / (owner + ".desc");
      arguments.push_back("--descriptor-set=" + set.string());
    }
    return run_command(arguments);
  }
};

class TensorCorpus : public Corpus {};

TEST_P(TensorCorpus, EveryCaseGetsItsVerdict) {
  if (GetParam() == TypeFrom::descriptor_set && !exists(outside_data())) {
    GTEST_SKIP() << "no descriptor sets at " << outside_data();
  }
  const auto folder = project_file("tests/data/tf");
  const std::string type = "tensorflow.TensorProto";
  for (const Row& row : rows_of(folder / "manifest.tsv")) {
    SCOPED_TRACE(row[0]);
    const std::string& verdict = row[1];
    Outcome outcome = list(folder / row[0], type);
    if (verdict == "error" || verdict == "lossy") {
      EXPECT_TRUE(refuses(outcome, row[0]));
    }
    // With fields of the wrong wire type, a file may well look more like something else.
    if (verdict == "lossy" && GetParam() == TypeFrom::detection) continue;
    if (verdict == "lossy") outcome = list(folder / row[0], type, true);
    if (verdict == "unsupported") {
      EXPECT_TRUE(prints(outcome, "\"dtype\": \"" + row[2]) && prints(outcome, "\"crc32\": null"));
    } else if (verdict != "error") {
      EXPECT_EQ(listing_of(outcome), Listing({Row{".", row[2], row[3], row[4]}}));
    }
  }
}

class MessageCorpus : public Corpus {
 protected:
  void SetUp() override {
    if (!exists(outside_data())) GTEST_SKIP() << "no corpus at " << outside_data();
  }

  static void expect_manifest(const std::filesystem::path& folder) {
    std::map<Row, Listing> by_file_and_type;
    for (const Row& row : rows_of(folder / "manifest.tsv")) {
      Listing& listing = by_file_and_type[{row[0], row[1]}];
      if (row[2] != "-") listing.emplace(row.begin() + 2, row.end());
    }
    for (const auto& [key, expected] : by_file_and_type) {
      SCOPED_TRACE(key[0]);
      EXPECT_EQ(listing_of(list(folder / key[0], key[1])), expected);
    }
  }
};

TEST_P(MessageCorpus, ListsEveryTensorFlowTensor) { expect_manifest(outside_data() / "messages"); }

TEST_P(MessageCorpus, ListsEveryOnnxTensor) { expect_manifest(outside_data() / "onnx"); }

TEST_P(MessageCorpus, RefusesEveryBadOnnxFile) {
  for (const Row& row : rows_of(outside_data() / "onnx/errors.tsv")) {
    EXPECT_TRUE(refuses(list(outside_data() / "onnx" / row[0], row[1]), row[0]));
  }
}

const auto every_source_of_type =
    testing::Values(TypeFrom::shipped_schema, TypeFrom::descriptor_set, TypeFrom::detection);
INSTANTIATE_TEST_SUITE_P(Type, TensorCorpus, every_source_of_type, name_of_case);
INSTANTIATE_TEST_SUITE_P(Type, MessageCorpus, every_source_of_type, name_of_case);

}  // namespace
}  // namespace tensorwire::test
