#include <gtest/gtest.h>

#include <string>

#include "cli/command.h"
#include "tensorwire/kernels.h"

namespace tensorwire::test {
namespace {

using Usage = CommandTest;

TEST_F(Usage, HelpAndVersionGoToStandardOutput) {
  EXPECT_TRUE(prints(run_command({"--help"}), "extract"));
  EXPECT_TRUE(prints(run_command({"convert", "--help"}), "--dialect"));
  EXPECT_TRUE(prints(run_command({"--version"}), "tensorwire "));
}

TEST_F(Usage, MistakesExitWithTwo) {
  const std::string out = folder_ / "out";
  EXPECT_TRUE(refuses(run_command({}), "expected a command", 2));
  EXPECT_TRUE(refuses(run_command({"lsit", graph_}), "lsit", 2));
  EXPECT_TRUE(refuses(run_command({"list"}), "FILE", 2));
  EXPECT_TRUE(refuses(run_command({"list", graph_, "--max-bytes=-1"}), "--max-bytes", 2));
  EXPECT_TRUE(refuses(run_command({"list", graph_, "--max-bytes=1.5G"}), "--max-bytes", 2));
  EXPECT_TRUE(refuses(run_command({"list", graph_, "--type=GraphDef"}), "tensorflow.GraphDef", 2));
  EXPECT_TRUE(refuses(run_command({"convert", graph_, out, "--dtype=float"}), "float32|", 2));
  EXPECT_TRUE(refuses(run_command({"convert", graph_, out + ".json"}), "not .json", 2));
}

TEST_F(Usage, AFailedWriteToStandardOutputIsAnError) {
  for (const Arguments& arguments : {Arguments{"list", graph_},
                                     {"list", graph_, "--json"},
                                     {"show", graph_},
                                     {"convert", project_file("examples/data/tokens.pb"), "-"},
                                     {"kernels"},
                                     {"--help"}}) {
    EXPECT_TRUE(refuses(run_command(arguments, {.output = "/dev/full"}), "standard output"));
  }
}

TEST_F(Usage, KernelsSaysWhetherTheForcedSetTookHold) {
  for (const std::string_view name : available_kernels()) {
    const std::string set(name);
    EXPECT_TRUE(prints(run_command({"kernels"}, {.variable = "TENSORWIRE_KERNELS=" + set}),
                       "scalar\nin use: " + set + '\n'));
  }
  const Outcome outcome = run_command({"kernels"}, {.variable = "TENSORWIRE_KERNELS=mmx"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.err.find("asks for \"mmx\""), std::string::npos) << outcome;
}

}  // namespace
}  // namespace tensorwire::test
