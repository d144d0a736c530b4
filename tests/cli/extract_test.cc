#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <utility>

#include "cli/command.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

class Extract : public CommandTest {
 protected:
  std::filesystem::path out_ = folder_ / "new/out";
};

TEST_F(Extract, NamesFilesAfterNodes) {
  const Outcome outcome = run_command({"extract", graph_, out_});
  EXPECT_TRUE(prints(outcome, "wrote 4 tensors"));
  EXPECT_EQ(outcome.err, "") << "progress is for terminals";
  EXPECT_EQ(names_in(out_), (std::set<std::string>{"conv_filters.npy", "dense_kernel.npy",
                                                   "dense_bias.npy", "Reshape_shape.npy"}));
  EXPECT_EQ(load(out_ / "dense_kernel.npy").value().shape(), Shape(6, 4));
}

TEST_F(Extract, KeepsEveryNameInsideTheFolderAndDistinct) {
  const std::pair<std::string, std::string> names_and_stems[] = {
      {"../up", "up"},    {"/abs/x", "abs_x"},
      {"a-2", "a-2"},     {"a", "a"},
      {"A", "A-3"},       {"a/", "a-4"},
      {"..", "tensor"},   {"-rf \\n\\000$(x)", "rf_x"},
      {"größe", "größe"}, {std::string(300, 'n'), std::string(200, 'n')}};
  std::string graph;
  std::set<std::string> expected;
  for (const auto& [name, stem] : names_and_stems) {
    graph += const_node(name, "dtype: DT_INT32 int_val: " + std::to_string(expected.size()));
    expected.insert(stem + ".npy");
  }
  ASSERT_TRUE(prints(run_on("extract", graph, {out_})));
  ASSERT_EQ(names_in(out_), expected);
  EXPECT_EQ(names_in(out_.parent_path()), std::set<std::string>{"out"});
  std::int32_t number = 0;
  for (const auto& [name, stem] : names_and_stems) {
    const Tensor tensor = load(out_ / (stem + ".npy")).value();
    EXPECT_EQ(tensor.values<std::int32_t>().value()[0], number++);
  }
}

TEST_F(Extract, WritesNothingIfAFileExistsUnlessForced) {
  const auto last = folder_.write("new/out/Reshape_shape.npy", "mine");
  EXPECT_TRUE(refuses(run_command({"extract", graph_, out_}), "exists; --force replaces it"));
  EXPECT_EQ(names_in(out_).size(), 1U);
  EXPECT_EQ(file_content(last), "mine");
  EXPECT_TRUE(prints(run_command({"extract", graph_, out_, "--force"})));
  EXPECT_TRUE(load(last));
}

TEST_F(Extract, NeverWritesThroughALink) {
  create_directories(out_);
  create_symlink(folder_ / "outside", out_ / "dense_bias.npy");
  EXPECT_TRUE(refuses(run_command({"extract", graph_, out_}), "exists"));
  EXPECT_TRUE(prints(run_command({"extract", graph_, out_, "--force"})));
  EXPECT_FALSE(exists(folder_ / "outside"));
}

TEST_F(Extract, KeepsEveryValueThatNumPyHasNoTypeFor) {
  const Outcome outcome = run_on("extract",
                                 const_node("brain", "dtype: DT_BFLOAT16 half_val: 16320") +
                                     const_node("blob", "dtype: DT_STRING string_val: 'a\\000'") +
                                     const_node("list", "dtype: DT_VARIANT"),
                                 {out_});
  EXPECT_TRUE(prints(outcome, "as float32, since NumPy has no bfloat16"));
  EXPECT_NE(outcome.err.find("skipped 1 variant"), std::string::npos);
  ASSERT_EQ(names_in(out_), (std::set<std::string>{"brain.npy", "blob.pb"}));
  const Tensor brain = load(out_ / "brain.npy").value();
  EXPECT_EQ(brain.values<float>().value()[0], 1.5F);
  const Tensor blob = load(out_ / "blob.pb").value();
  EXPECT_EQ(blob.bytes().size(), 2U);
}

TEST_F(Extract, ShowsProgressOnATerminalAndErasesIt) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "there are no pseudo-terminals";
  EXPECT_TRUE(prints(run_command({"extract", graph_, out_}, {.errors = ptsname(terminal)})));
  std::string shown;
  for (char c = 0; read(terminal, &c, 1) == 1;) shown += c;
  close(terminal);
  EXPECT_TRUE(shown.starts_with("\r\x1b[Kwriting tensor 1 of 4")) << shown;
  EXPECT_TRUE(shown.ends_with("\r\x1b[K"));
}

}  // namespace
}  // namespace tensorwire::test
