#include <gtest/gtest.h>

#include "fuzz/targets.h"
#include "support/corpus.h"

namespace tensorwire::test {
namespace {

class FuzzTargets : public testing::TestWithParam<FuzzTarget> {};

TEST_P(FuzzTargets, PassOnGeneratedInputs) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    ASSERT_EQ(GetParam().check(GetParam().generate(seed)), "") << "seed " << seed;
  }
}

// An input that once showed a fault in one target is tried on all of them.
TEST_P(FuzzTargets, PassOnTheKeptInputs) {
  const std::filesystem::path folder = own_data() / "fuzz";
  ASSERT_FALSE(names_in(folder).empty());
  for (const std::string& name : names_in(folder)) {
    EXPECT_EQ(GetParam().check(file_content(folder / name)), "") << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTargets, testing::ValuesIn(fuzz_targets()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace tensorwire::test
