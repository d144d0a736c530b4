#include <sys/stat.h>

#include <thread>

#include "support/checkpoint_writer.h"
#include "tensorwire/eigen.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

using Reading = ModelTest;
using ConcurrentReading = ModelTest;

TEST_F(Reading, ASavedModelGivesItsVariablesOnceEachByName) {
  const NamedTensors weights = map_weights(sample("checkpoint/keras3_export")).value();
  EXPECT_TRUE(succeeded(weights.matrix<float>("sequential/dense/kernel")));
  for (const auto& [name, tensor] : weights) EXPECT_EQ(name.find("ATTRIBUTES"), std::string::npos);
  EXPECT_EQ(weights.find("_CHECKPOINTABLE_OBJECT_GRAPH"), nullptr);
  EXPECT_GT(open_weights(sample("checkpoint/keras3_export")).value().entries().size(),
            2 * weights.size());
}

TEST_F(Reading, ACheckpointIsFoundByItsPrefixIndexDataOrFolder) {
  const std::string prefix = folder_ / "ckpt-7";
  NamedTensors model;
  model.set("w", counting({2, 2}));
  write_checkpoint(prefix, model);
  // As it is after a move from another machine, and an editor's line ends.
  folder_.write("checkpoint",
                "model_checkpoint_path: \"ckpt-7\"\rall_model_checkpoint_paths: \"x\"\r");
  EXPECT_TRUE(succeeded(open_weights(folder_.path())));
  folder_.write("checkpoint", "\xef\xbb\xbfmodel_checkpoint_path: \"C:\\\\runs\\\\ckpt-7\"\r\n");
  for (const std::string& path : {prefix, prefix + ".index", prefix + ".data-00000-of-00001",
                                  folder_.path().native(), (folder_ / "checkpoint").native()}) {
    EXPECT_EQ(identities(load_weights(path).value()), identities(model)) << path;
  }
}

TEST_F(Reading, ANameOfDifferentTensorsIsAnErrorAndTheyAreKeyedByPath) {
  const auto node = [](const std::string& name, const std::string& value) {
    return "node { op: 'Const' name: '" + name +
           "' attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: " + value + " } } } }";
  };
  const auto file = folder_.write(
      "graph.pbtxt", node("twin", "1") + node("twin", "2") + node("same", "3") + node("same", "3"));
  std::vector<std::string> keys;
  for (const auto& [key, bits] : identities(load_weights(file).value())) keys.push_back(key);
  EXPECT_EQ(keys, (std::vector<std::string>{
                      R"(node[0].attr["value"].tensor)", R"(node[1].attr["value"].tensor)",
                      R"(node[2].attr["value"].tensor)", R"(node[3].attr["value"].tensor)"}));
  EXPECT_TRUE(refused(open_weights(file).value().read("twin"), ErrorCode::not_found, "node[1]"));
  EXPECT_TRUE(succeeded(open_weights(file).value().read("same")));
}

TEST_F(Reading, AMissSuggestsNearNames) {
  const auto file = saved("m.safetensors", small_model());
  EXPECT_TRUE(refused(open_weights(file).value().read("dense/kernal"), ErrorCode::not_found,
                      "close: dense/kernel"));
  NamedTensors weights = load_weights(file).value();
  for (int i = 0; i < 100; ++i) weights.set("layer_" + std::to_string(i), counting({1}));
  EXPECT_TRUE(
      refused(weights.matrix<float>("Dense/kernal"), ErrorCode::not_found, "close: dense/kernel"));
}

TEST_F(Reading, EveryFormatReadsIntoAnyDestination) {
  const NamedTensors model = small_model();
  for (const char* name : {"m.safetensors", "m.npz", "m.pb"}) {
    const Weights weights = open_weights(saved(name, model)).value();
    Eigen::MatrixXf kernel;
    EXPECT_EQ(weights.read_into("dense/kernel", kernel).value(), Shape(3, 4));
    EXPECT_EQ(kernel, model.matrix<float>("dense/kernel").value());
    EXPECT_TRUE(succeeded(weights.read_into("dense/bias", kernel.row(1))));
    EXPECT_EQ(kernel(1, 3), 103);
    const Eigen::MatrixXf before = kernel;
    EXPECT_TRUE(refused(weights.read_into("dense/bias", kernel.col(0)), ErrorCode::type_mismatch,
                        "dense/bias"));
    EXPECT_TRUE(refused(weights.read_into("steps", kernel), ErrorCode::type_mismatch, "int64"));
    EXPECT_EQ(kernel, before);

    const Weights as_double =
        open_weights(folder_ / name, {.decode = {.convert_to = DType::float64}}).value();
    EXPECT_EQ(as_double.read("steps").value().dtype(), DType::int64);
    std::vector<double> values(3);
    EXPECT_TRUE(succeeded(as_double.read_into("steps", values)));
    EXPECT_EQ(values, (std::vector<double>{1, -2, 3}));
  }
}

TEST_F(Reading, ASlicedVariableFillsAColumnMajorMatrix) {
  const Weights weights = open_weights(sample("checkpoint/sliced_grid")).value();
  Eigen::MatrixXcf matrix;
  ASSERT_TRUE(succeeded(weights.read_into("größe/gewicht", matrix)));
  EXPECT_EQ(outcome(to_tensor(matrix)), outcome(weights.read("größe/gewicht")));
}

TEST_F(Reading, LimitsApplyToTheSumWithInflatedBytes) {
  const auto within = [](const std::filesystem::path& file, Limits limits) {
    return load_weights(file, {.decode = {.limits = limits}});
  };
  for (const char* name : {"m.safetensors", "m.npz", "m.pb"}) {
    const auto file = saved(name, small_model());
    EXPECT_TRUE(succeeded(within(file, {.max_decoded_bytes = 88, .max_tensors = 3})));
    EXPECT_TRUE(refused(within(file, {.max_decoded_bytes = 87}), ErrorCode::limit_exceeded,
                        "max_decoded_bytes"));
    EXPECT_TRUE(
        refused(within(file, {.max_tensors = 2}), ErrorCode::limit_exceeded, "max_tensors"));
  }
  EXPECT_TRUE(refused(within(sample("npz/compressed.npz"), {.max_decoded_bytes = 50}),
                      ErrorCode::limit_exceeded));
}

TEST_F(Reading, AFileThatShrinksAfterOpeningIsAnErrorAndNoCrash) {
  NamedTensors model;
  model.set("w", counting({1 << 18}));
  for (const char* name : {"m.safetensors", "m.npz", "m.pb"}) {
    const Weights weights = open_weights(saved(name, model)).value();
    resize_file(folder_ / name, 100);
    EXPECT_TRUE(refused(weights.read("w"), ErrorCode::io, name));
  }
}

TEST_F(Reading, APipeIsRead) {
  const auto pipe = folder_ / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  for (const char* name : {"m.safetensors", "m.npz", "m.pb"}) {
    const std::string content = file_content(saved(name, small_model()));
    const std::jthread writer([&] { folder_.write("pipe", content); });
    EXPECT_EQ(identities(map_weights(pipe).value()), identities(small_model()));
  }
}

TEST_F(Reading, WeightsThatWereMovedFromAreEmpty) {
  Weights weights = open_weights(saved("m.npz", small_model())).value();
  const Weights taken = std::move(weights);
  // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_TRUE(weights.entries().empty());
  EXPECT_TRUE(weights.metadata().empty());
  EXPECT_TRUE(refused(weights.read("steps"), ErrorCode::not_found));
  EXPECT_TRUE(refused(weights.map("steps"), ErrorCode::not_found));
  // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_EQ(taken.entries().size(), 3U);
}

TEST_F(ConcurrentReading, ThreadsShareOneTensorAndStillVerifyIt) {
  NamedTensors model;
  model.set("w", counting({1237, 1301}));
  write_checkpoint(folder_ / "ckpt", model);
  for (const auto& file : {folder_ / "ckpt", saved("m.safetensors", model), saved("m.npz", model),
                           saved("m.pb", model)}) {
    EXPECT_TRUE(identities(load_weights(file, {.threads = 3}).value()) == identities(model))
        << file;
  }
  for (const auto& [damaged, file] :
       {std::pair("ckpt.data-00000-of-00001", "ckpt"), {"m.npz", "m.npz"}}) {
    std::string content = file_content(folder_ / damaged);
    content[content.size() / 4 * 3] ^= 1;
    folder_.write(damaged, content);
    EXPECT_TRUE(refused(load_weights(folder_ / file, {.threads = 0}), ErrorCode::malformed,
                        "\"w\": the data is damaged"));
  }
}

TEST_F(ConcurrentReading, ThreadsShareOneWeights) {
  const auto expected = identities(load_weights(sample("checkpoint/keras3_export")).value());
  const Weights weights = open_weights(sample("checkpoint/keras3_export")).value();
  std::vector<std::jthread> threads;
  while (threads.size() < 4) {
    threads.emplace_back([&] {
      EXPECT_FALSE(weights.entries().empty());
      for (const auto& [name, bits] : expected) {
        EXPECT_EQ(outcome(weights.read(name)), bits);
        EXPECT_EQ(outcome(weights.map(name)), bits);
      }
    });
  }
}

}  // namespace
}  // namespace tensorwire::test
