#include <set>

#include "cli/command.h"
#include "support/corpus.h"
#include "tensorwire/weights.h"

namespace tensorwire::test {
namespace {

class UpdateCommand : public CommandTest {
 protected:
  template <class T>
  std::string weights_file(const std::string& file, const std::string& name,
                           const std::vector<T>& values) {
    NamedTensors tensors;
    tensors.set(name, tensor_from(values));
    save_weights(folder_ / file, tensors).value();
    return folder_ / file;
  }

  std::string out_ = folder_ / "out.pb";
  std::string bias_ = weights_file<float>("bias.safetensors", "dense/bias", {1, 2, 3, 4});
};

TEST_F(UpdateCommand, ChangesOnlyTheWeightsThatItIsGiven) {
  ASSERT_TRUE(prints(run_command({"update", graph_, out_})));
  EXPECT_TRUE(prints(run_command({"diff", graph_, out_}), "other part"));
  ASSERT_TRUE(prints(run_command({"update", out_, out_, "--from", bias_})));
  EXPECT_TRUE(prints(run_command({"show", out_, "--tensor", "dense/bias"}), "[1 2 3 4]"));
  EXPECT_TRUE(prints(run_command({"diff", graph_, out_, "--exclude", "dense/bias"}), "other part"));
}

TEST_F(UpdateCommand, RefusesWhatDoesNotFitTheModel) {
  const auto from = [&](const std::string& file, const std::string& flag = "--out-of-range=error") {
    return run_command({"update", graph_, out_, "--from", file, flag});
  };
  EXPECT_TRUE(
      refuses(from(weights_file<float>("w.npz", "dense/bais", {1, 2, 3, 4})), "dense/bais"));
  EXPECT_TRUE(refuses(from(weights_file<float>("w.npz", "dense/bias", {1})), "[4]"));
  const std::string wide = weights_file<double>("w.npz", "dense/bias", {1, 2, 3, 0.1});
  EXPECT_TRUE(refuses(from(wide), "--convert"));
  EXPECT_FALSE(std::filesystem::exists(out_));
  EXPECT_TRUE(prints(from(wide, "--convert")));
  EXPECT_TRUE(refuses(run_command({"update", graph_, "-"}), "by name", 2));
  EXPECT_TRUE(refuses(run_command({"update", graph_, out_, "--include=a"}), "--from", 2));
}

TEST_F(UpdateCommand, StoresWeightsNarrowInAGraphThatKeepsItsOperations) {
  ASSERT_TRUE(prints(run_command({"update", graph_, out_, "--dtype", "float16"})));
  EXPECT_TRUE(prints(run_command({"list", out_}), "float16  [6,4]"));
  EXPECT_NE(file_content(out_).find("Cast"), std::string::npos);
  EXPECT_NE(file_content(out_).find("MatMul"), std::string::npos);
}

TEST_F(UpdateCommand, KeepsItsSourceAndIsNoMoreReadableThanIt) {
  const std::string model = folder_ / "m.safetensors";
  ASSERT_TRUE(prints(run_command({"convert", graph_, model})));
  EXPECT_TRUE(
      refuses(run_command({"update", model, bias_, "--from", bias_}), "a file of the input"));
  EXPECT_EQ(load_weights(bias_)->size(), 1U);
  const auto own = static_cast<std::filesystem::perms>(0600);
  std::filesystem::permissions(bias_, own);
  ASSERT_TRUE(
      prints(run_command({"update", graph_, out_, "--from", bias_}, {.shell = "umask 022"})));
  EXPECT_EQ(std::filesystem::status(out_).permissions(), own);
}

TEST_F(UpdateCommand, ConvertCountsShardsInPowersOfAThousand) {
  NamedTensors model;
  for (const char* name : {"a", "b"})
    model.set(name, tensor_from(std::vector<std::uint8_t>(510, 7)));
  const std::string whole = folder_ / "whole.npz";
  save_weights(whole, model).value();
  for (const auto& [size, file_count] : {std::pair{"1k", 3U}, {"1KB", 3U}, {"1KiB", 1U}}) {
    const ScratchFolder out;
    ASSERT_TRUE(prints(
        run_command({"convert", whole, out / "model.safetensors", "--max-shard-size", size})));
    EXPECT_EQ(names_in(out.path()).size(), file_count) << size;
    EXPECT_TRUE(prints(run_command({"diff", whole, out.path()}), "2 equal"));
  }
  EXPECT_TRUE(refuses(run_command({"convert", whole, folder_ / "m.npz", "--max-shard-size=1k"}),
                      ".safetensors", 2));
}

}  // namespace
}  // namespace tensorwire::test
