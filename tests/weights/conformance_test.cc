#include <set>

#include "weights/models.h"

namespace tensorwire::test {
namespace {

// Our own files are in the project. The folder beside it adds other people's.
class WeightsCorpus : public testing::TestWithParam<std::filesystem::path> {
 protected:
  void SetUp() override {
    if (!exists(GetParam())) GTEST_SKIP() << "no corpus at " << GetParam();
  }

  static std::vector<std::vector<std::string>> table(const char* name) {
    auto rows = read_table(GetParam() / name);
    EXPECT_GT(rows.size(), 3U);
    return rows;
  }

  // The first error in opening a file and reading each of its tensors.
  static std::string first_error(const std::filesystem::path& path) {
    const auto weights = open_weights(path);
    if (!weights) return weights.error().message;
    for (const WeightEntry& entry : weights->entries()) {
      if (const auto tensor = weights->read(entry.path); !tensor) return tensor.error().message;
    }
    return "";
  }
};

TEST_P(WeightsCorpus, EveryTensorHasItsBitsWhetherReadOrMapped) {
  std::map<std::string, std::map<std::string, std::string>> files;
  for (const auto& row : table("manifest.tsv")) {
    auto& tensors = files[row[0]];
    if (row[2] != "-") tensors[row[1]] = row[2] + row[3] + ' ' + row[4];
  }
  for (const auto& [file, expected] : files) {
    SCOPED_TRACE(file);
    const auto weights = open_weights(GetParam() / file);
    ASSERT_TRUE(succeeded(weights));
    std::map<std::string, std::string> found;
    for (const WeightEntry& entry : weights->entries()) {
      const std::string& path = entry.path;
      const TensorInfo& info = entry.info;
      if (path.starts_with("meta_graphs[")) continue;
      if (info.dtype == DType::variant) {
        found[path] = "variant" + to_string(info.shape) + " -";
        continue;
      }
      found[path] = summary(weights->read(path));
      EXPECT_EQ(summary(weights->map(path)), found[path]);
    }
    EXPECT_EQ(found, expected);

    const auto loaded = load_weights(GetParam() / file, {.threads = 2});
    ASSERT_TRUE(succeeded(loaded));
    EXPECT_EQ(identities(map_weights(GetParam() / file).value()), identities(*loaded));
    for (const auto& [name, tensor] : *loaded)
      EXPECT_EQ(outcome(weights->read(name)), identity(tensor));
  }
}

TEST_P(WeightsCorpus, VariablesHaveTheNamesThatPeopleGaveThem) {
  for (const auto& row : table("aliases.tsv")) {
    const auto entries = open_weights(GetParam() / row[0]).value().entries();
    const auto entry = std::ranges::find(entries, row[1], &WeightEntry::path);
    ASSERT_NE(entry, entries.end()) << row[0] << ' ' << row[1];
    EXPECT_EQ(entry->name, row[2]);
  }
}

TEST_P(WeightsCorpus, ADamagedFileIsRefusedByName) {
  for (const auto& row : table("errors.tsv")) {
    EXPECT_NE(first_error(GetParam() / row[0]).find(row[0]), std::string::npos) << row[0];
    EXPECT_FALSE(load_weights(GetParam() / row[0])) << row[0];
  }
}

TEST_P(WeightsCorpus, WhatIsNotReadIsNamed) {
  const std::map<std::string, std::string> words{{"bfloat16_as_void", "bfloat16"},
                                                 {"f6", "F6_E2M3"},
                                                 {"pickled", "pickle"},
                                                 {"v1_checkpoint", "V1"}};
  for (const auto& row : table("unsupported.tsv")) {
    const std::filesystem::path path = GetParam() / row[0];
    const auto loaded = load_weights(path);
    ASSERT_TRUE(refused(loaded, ErrorCode::unsupported));
    EXPECT_NE(loaded.error().message.find(words.at(path.stem()), path.native().size()),
              std::string::npos)
        << loaded.error().message;
  }
}

INSTANTIATE_TEST_SUITE_P(Own, WeightsCorpus, testing::Values(own_data() / "weights"));
INSTANTIATE_TEST_SUITE_P(Outside, WeightsCorpus, testing::Values(outside_data() / "weights"));

}  // namespace
}  // namespace tensorwire::test
