#include <set>

#include "cli/command.h"
#include "support/wire.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

using Faults = CommandTest;

std::string fault_file(const std::string& name) {
  return project_file("tests/data/faults/" + name);
}

TEST_F(Faults, ABadTensorIsMarkedAndTheOthersAreReached) {
  const std::string model = fault_file("neighbour.onnx");
  for (const Arguments& arguments : {Arguments{"list", model},
                                     {"list", model, "--json", "--checksum"},
                                     {"show", model},
                                     {"extract", model, folder_ / "out"}}) {
    const Outcome outcome = run_command(arguments);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_NE(outcome.out.find("good"), std::string::npos) << outcome;
    EXPECT_NE(outcome.err.find("-1"), std::string::npos) << outcome;
  }
  EXPECT_NE(run_command({"list", model}).out.find(" BAD "), std::string::npos);
  EXPECT_NE(run_command({"list", model, "--json"}).out.find("\"error\": "), std::string::npos);
  EXPECT_TRUE(prints(run_command({"convert", model, folder_ / "good.npy", "--tensor", "good"})));
}

TEST_F(Faults, SparseAndAttributeRowsComeAfterTheTensorProtos) {
  EXPECT_TRUE(
      prints(run_command({"list", fault_file("sparse.onnx"), "--json"}),
             R"("name": "pruned", "dtype": "float32", "shape": [2,3], "encoding": "sparse")"));
  EXPECT_TRUE(prints(run_command({"list", fault_file("constant.onnx"), "--json"}),
                     R"("encoding": "attribute")"));
  ASSERT_TRUE(prints(run_command({"extract", fault_file("sparse.onnx"), folder_ / "out"})));
  EXPECT_EQ(load(folder_ / "out/pruned.npy").value().shape(), Shape(2, 3));
}

TEST_F(Faults, TextFromAFileIsNeverTakenForAnOption) {
  const std::string bad =
      const_node("`lenient`", "dtype: DT_INT32 tensor_shape { dim { size: -1 } }");
  EXPECT_TRUE(refuses(run_on("list", bad), "(\"`lenient`\")"));
}

TEST_F(Faults, ConvertWritesToAnOpenDescriptorInPlace) {
  const std::string log = folder_.write("log", "earlier\n");
  const std::string tensor = project_file("examples/data/features.pb");
  const std::string line =
      std::string(CLI_PROGRAM) + " convert '" + tensor + "' /dev/stdout >>" + log;
  ASSERT_EQ(std::system(line.c_str()), 0);  // NOLINT(cert-env33-c): the shell's >> is the point
  EXPECT_EQ(file_content(log), "earlier\n" + encode(load(tensor).value(), {.align = true}).value());
}

TEST_F(Faults, ExtractWritesNothingIfATensorProtoIsInTheWay) {
  folder_.write("out/blob.pb", "mine");
  const std::string graph =
      const_node("first") + const_node("blob", "dtype: DT_STRING string_val: 'a\\000'");
  EXPECT_TRUE(refuses(run_on("extract", graph, {folder_ / "out"}), "blob.pb exists"));
  EXPECT_EQ(names_in(folder_ / "out"), std::set<std::string>{"blob.pb"});
}

TEST_F(Faults, ExtractCountsThePaddingOfStringsTowardsTheLimit) {
  std::vector<std::string> strings(2000);
  strings[0].assign(2000, 'x');
  const std::string wire = encode(Tensor::from_strings(strings, {2000}).value()).value();
  ASSERT_TRUE(prints(run_on("extract", wire, {folder_ / "out", "--max-bytes", "1M"})));
  EXPECT_LT(file_size(folder_ / "out/input.pb"), 10'000U);
  EXPECT_TRUE(prints(run_on("extract", wire, {folder_ / "out"}), "input.npy"));
}

TEST_F(Faults, TheNumberOfTensorsHasALimit) {
  EXPECT_TRUE(prints(run_command({"list", graph_, "--max-tensors", "4"})));
  EXPECT_TRUE(refuses(run_command({"list", graph_, "--max-tensors", "3"}), "--max-tensors"));
}

std::string graph_with_a_long_key(int tensor_count) {
  std::string tensors;
  for (int i = 0; i < tensor_count; ++i) tensors += bytes_field(8, number_field(1, 1));
  const std::string entry =
      bytes_field(1, std::string(20'000, 'k')) + bytes_field(2, bytes_field(1, tensors));
  return bytes_field(1, bytes_field(2, "Op") + bytes_field(5, entry));
}

TEST_F(Faults, AKeyAsLongAsALargeTensorIsStillText) {
  EXPECT_TRUE(prints(run_on("list", graph_with_a_long_key(40), {"--max-bytes", "1M"}),
                     "kk\"].list.tensor[39]"));
}

TEST_F(Faults, AKeyThatIsRepeatedPastTheLimitNamesTheFlag) {
  EXPECT_TRUE(refuses(run_on("list", graph_with_a_long_key(400), {"--max-bytes", "1M"}),
                      "more text than --max-bytes allows"));
}

TEST_F(Faults, LongSharedPathsAreListedWhole) {
  const std::string key(300, 'k');
  std::string tensors;
  for (int i = 0; i < 12; ++i)
    tensors += "tensor { dtype: DT_INT32 int_val: " + std::to_string(i) + " }";
  const std::string node =
      "node { op: 'X' attr { key: '" + key + "' value { list { " + tensors + " } } } }";
  EXPECT_TRUE(prints(
      run_on("show", node + node, {"--tensor", "node[1].attr[\"" + key + "\"].list.tensor[10]"}),
      "\n10\n"));
}

}  // namespace
}  // namespace tensorwire::test
