#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstdlib>
#include <set>
#include <string>

#include "cli/command.h"
#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

class Convert : public CommandTest {
 protected:
  std::string npy_ = project_file("tests/data/npy/float32.npy");
  std::string out_pb_ = folder_ / "out.pb";
  std::string out_npy_ = folder_ / "out.npy";
};

TEST_F(Convert, GoesThroughEveryDialectAndEncodingAndBack) {
  for (const Dialect dialect : {Dialect::tensorflow, Dialect::onnx}) {
    for (const Encoding encoding : {Encoding::raw, Encoding::typed, Encoding::compact}) {
      EXPECT_TRUE(prints(
          run_command({"convert", npy_, out_pb_, "--dialect", std::string(to_string(dialect)),
                       "--encoding", std::string(to_string(encoding))})));
      EXPECT_EQ(file_content(out_pb_),
                *encode(*load(npy_), {.dialect = dialect, .encoding = encoding, .align = true}));
      EXPECT_TRUE(prints(run_command({"convert", out_pb_, out_npy_})));
      EXPECT_EQ(file_content(out_npy_), file_content(npy_));
    }
  }
}

TEST_F(Convert, KeepsTheDialectAndNameOfAnOnnxTensor) {
  const std::string model = R"(graph { initializer { name: "w" data_type: 1 float_data: 1 }
                                       initializer { name: "b" data_type: 1 float_data: 2 } })";
  EXPECT_TRUE(refuses(run_on("convert", model, {out_pb_}), "2 tensors; choose one with --tensor"));
  EXPECT_TRUE(prints(run_on("convert", model, {out_pb_, "--tensor", "b", "--dtype", "float16"})));
  const TensorInfo info = inspect(file_content(out_pb_), {.dialect = Dialect::onnx}).value();
  EXPECT_EQ(info.name, "b");
  EXPECT_EQ(info.dtype, DType::float16);
}

TEST_F(Convert, WritesToStandardOutput) {
  EXPECT_EQ(run_command({"convert", npy_, "-"}).out, *encode(*load(npy_), {.align = true}));
  EXPECT_EQ(run_command({"convert", "-", "-", "--npy", "--dtype", "float64"}, {.input = npy_}).out,
            file_content(project_file("tests/data/npy/float64.npy")));
}

TEST_F(Convert, SaysWhichDTypeHasNoCounterpart) {
  EXPECT_TRUE(refuses(run_on("convert", "dtype: DT_BFLOAT16", {out_npy_}),
                      "NumPy has no bfloat16; use --dtype float32"));
  EXPECT_TRUE(
      refuses(run_on("convert", "dtype: DT_QINT8", {out_pb_, "--dialect", "onnx"}), "qint8"));
  EXPECT_TRUE(refuses(run_on("convert", "dtype: DT_VARIANT", {out_npy_}), "variant"));
  EXPECT_TRUE(refuses(
      run_on("convert", "dtype: DT_INT32 int_val: 300", {out_pb_, "--dtype", "int8"}), "300"));
  EXPECT_EQ(names_in(folder_.path()), std::set<std::string>{"input"});
}

TEST_F(Convert, ReplacesATensorInPlaceButNeverAModel) {
  const std::string tensor = folder_.write("tensor.pb", *encode(*load(npy_)));
  EXPECT_TRUE(prints(run_command({"convert", tensor, tensor, "--dtype", "float16"})));
  EXPECT_EQ(load(tensor).value().dtype(), DType::float16);

  const std::string model = folder_.write("model.pb", file_content(graph_));
  EXPECT_TRUE(refuses(run_command({"convert", model, model, "--tensor", "dense/bias"}),
                      "a file of the input"));
  EXPECT_EQ(file_content(model), file_content(graph_));
}

TEST_F(Convert, LeavesTheOldFileWhenTheDiskIsFull) {
  folder_.write("out.npy", "old");
  const auto convert_with_little_room = [&] {
    const rlimit limit{.rlim_cur = 4096, .rlim_max = 4096};
    setrlimit(RLIMIT_FSIZE, &limit);
    const Outcome outcome =
        run_command({"convert", project_file("examples/data/weights.pb"), out_npy_});
    std::_Exit(refuses(outcome, "out.npy: cannot write the file") ? 0 : 1);
  };
  EXPECT_EXIT(convert_with_little_room(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(file_content(out_npy_), "old");
  EXPECT_EQ(names_in(folder_.path()), std::set<std::string>{"out.npy"});
}

}  // namespace
}  // namespace tensorwire::test
