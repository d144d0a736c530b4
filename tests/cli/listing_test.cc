#include <gtest/gtest.h>

#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "cli/command.h"
#include "tensorwire/weights.h"

namespace tensorwire::test {
namespace {

using List = CommandTest;
using Show = CommandTest;

std::string counting_npy(const Shape& shape) {
  std::vector<std::int32_t> values(shape.element_count());
  std::iota(values.begin(), values.end(), 0);
  return encode_npy(TensorView::of(values, shape).value()).value();
}

TEST_F(List, PrintsATable) {
  const std::string graph =
      const_node("größe",
                 "dtype: DT_UINT8 tensor_shape { dim { size: 9 } } tensor_content: '123456789'") +
      const_node("list", "dtype: DT_VARIANT");
  EXPECT_EQ(run_on("list", graph, {"--checksum"}).out,
            "name   dtype    shape  encoding  size  crc32     path\n"
            "größe  uint8    [9]    raw       9 B   cbf43926  node[0].attr[\"value\"].tensor\n"
            "list   variant  []     typed     -     -         node[1].attr[\"value\"].tensor\n"
            "tensorflow.GraphDef: 2 tensors, 9 B\n");
}

TEST_F(List, ShowsEachWeightOnceAndTheRestOnRequest) {
  const std::string model = project_file("tests/data/weights/checkpoint/keras3_export");
  const auto count = [](const std::string& text, const std::string& words) {
    std::size_t found = 0;
    for (std::size_t at = 0; (at = text.find(words, at)) != std::string::npos; ++at) ++found;
    return found;
  };
  const Outcome weights = run_command({"list", model});
  EXPECT_TRUE(prints(weights, "; --all shows "));
  EXPECT_EQ(count(weights.out, "\nsequential/dense/bias "), 1U);
  EXPECT_EQ(count(weights.out, "\n"), load_weights(model)->size() + 2);
  const std::string all = run_command({"list", model, "--all"}).out;
  EXPECT_EQ(count(all, "\n"), open_weights(model)->size() + 2);
  EXPECT_NE(count(all, " bookkeeping "), 0U);
  EXPECT_EQ(count(run_command({"list", model, "--json"}).out, "\"path\""),
            open_weights(model)->size());
}

TEST_F(List, ABadTensorKeepsItsDTypeAndShape) {
  const std::string index = project_file("tests/data/defaults/index_alone/c.index");
  const Outcome outcome = run_command({"list", index, "--checksum"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.out.find("float32  [7,3]  BAD"), std::string::npos) << outcome;
}

TEST_F(List, PrintsJson) {
  EXPECT_EQ(run_on("list", counting_npy({2, 3}), {"--json"}).out,
            "[\n  {\"path\": \".\", \"name\": \"\", \"dtype\": \"int32\", \"shape\": [2,3], "
            "\"encoding\": \"raw\", \"size\": 24, \"wire_size\": 152}\n]\n");
  EXPECT_EQ(run_on("list", "node { op: 'NoOp' }", {"--json", "--checksum"}).out, "[]\n");
}

TEST_F(List, EscapesTextFromTheFileEverywhere) {
  // An escape sequence, a new line, a quote, a direction override, and a byte that is not UTF-8.
  const std::string name = "a\x1b[2J\n\"\xe2\x80\xae\xff";
  const std::string tensor =
      encode(*Tensor::allocate(DType::int8, {}), {.dialect = Dialect::onnx, .name = name}).value();
  const std::string shown = R"(a\x1b[2J\x0a"\xe2\x80\xae\xff)";
  EXPECT_TRUE(prints(run_on("list", tensor), shown));
  EXPECT_TRUE(prints(run_on("show", tensor, {"--tensor", shown}), shown));
  EXPECT_TRUE(refuses(run_on("show", tensor, {"--tensor", "2J"}), shown));
  EXPECT_TRUE(prints(run_on("list", tensor, {"--json"}), R"("a\u001b[2J\u000a\"\u202e\ufffd")"));
}

TEST_F(Show, LaysValuesOutAsNumPyDoes) {
  EXPECT_EQ(run_on("show", counting_npy({2, 2, 3})).out,
            "int32 [2,2,3]\n"
            "[[[ 0  1  2]\n  [ 3  4  5]]\n\n [[ 6  7  8]\n  [ 9 10 11]]]\n"
            "min 0  max 11  mean 5.5  NaN 0\n");
  EXPECT_TRUE(prints(run_on("show", counting_npy({26})), " 22 23\n 24 25]\n"));
  EXPECT_EQ(run_on("show", counting_npy({2, 0})).out, "int32 [2,0]\n[]\n");
}

TEST_F(Show, AbridgesLargeTensors) {
  EXPECT_EQ(run_on("show", counting_npy({100, 100})).out,
            "int32 [100,100]\n"
            "[[   0    1    2 ...   97   98   99]\n"
            " [ 100  101  102 ...  197  198  199]\n"
            " [ 200  201  202 ...  297  298  299]\n"
            " ...\n"
            " [9700 9701 9702 ... 9797 9798 9799]\n"
            " [9800 9801 9802 ... 9897 9898 9899]\n"
            " [9900 9901 9902 ... 9997 9998 9999]]\n"
            "min 0  max 9999  mean 4999.5  NaN 0\n");
  EXPECT_TRUE(prints(run_on("show", counting_npy(std::vector(14, 2))),
                     "flattened:\n[    0     1     2 ... 16381 16382 16383]\n"));
}

TEST_F(Show, PrintsEveryKindOfElement) {
  const auto shown = [&](const std::string& fields) {
    return run_on("show", "tensor_shape { dim { size: 2 } } dtype: " + fields);
  };
  EXPECT_TRUE(prints(shown("DT_FLOAT float_val: [0.1, nan]"),
                     "[0.1 nan]\nmin 0.1  max 0.1  mean 0.1  NaN 1\n"));
  EXPECT_TRUE(prints(shown("DT_DOUBLE double_val: nan"), "min nan  max nan  mean nan  NaN 2\n"));
  EXPECT_TRUE(prints(shown("DT_BFLOAT16 half_val: [16320, 65408]"), "[ 1.5 -inf]"));
  EXPECT_TRUE(prints(shown("DT_FLOAT8_E4M3FN float8_val: '\\x38\\xc0'"), "[ 1 -2]"));
  EXPECT_TRUE(prints(shown("DT_INT4 int_val: [-8, 7]"), "[-8  7]\nmin -8  max 7  mean -0.5"));
  EXPECT_TRUE(prints(shown("DT_UINT64 uint64_val: [18446744073709551615, 1]"),
                     "min 1  max 18446744073709551615"));
  EXPECT_TRUE(prints(shown("DT_BOOL bool_val: [true, false]"), "[ true false]"));
  EXPECT_TRUE(prints(shown("DT_COMPLEX64 scomplex_val: [3, -4, 0, 1]"),
                     "[3-4j 0+1j]\nmagnitude: min 1  max 5  mean 3"));
  EXPECT_TRUE(prints(shown("DT_STRING string_val: ['é\"', '\\033']"), R"(["é\"" "\x1b"])"));
}

TEST_F(Show, FindsATensorByPathOrNameAndNeverGuesses) {
  const std::string graph = const_node("twin", "dtype: DT_INT32 int_val: 1") +
                            const_node("twin", "dtype: DT_INT32 int_val: 2") +
                            const_node("only", "dtype: DT_INT32 int_val: 3");
  const std::string second = R"(node[1].attr["value"].tensor)";
  EXPECT_TRUE(prints(run_on("show", graph, {"--tensor", second}), "\n2\n"));
  EXPECT_TRUE(prints(run_on("show", graph, {"--tensor", "only:0"}), "\n3\n"));
  EXPECT_TRUE(refuses(run_on("show", graph, {"--tensor", "twin"}), second));
  EXPECT_TRUE(
      refuses(run_on("show", graph, {"--tensor", "other"}), "no tensor has the path or name"));
}

TEST_F(Show, PrintsAMessageWithNoTensorAsText) {
  EXPECT_EQ(run_on("show", "\x0a\x0b\x0a\x02ps\x12\x05\x12\x03h:1").out,
            "# tensorflow.ClusterDef\n"
            "job {\n  name: \"ps\"\n  tasks {\n    key: 0\n    value: \"h:1\"\n  }\n}\n");
}

}  // namespace
}  // namespace tensorwire::test
