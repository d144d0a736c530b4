#include <numeric>
#include <set>

#include "cli/command.h"
#include "tensorwire/weights.h"

namespace tensorwire::test {
namespace {

class PartsOfAModel : public CommandTest {
 protected:
  PartsOfAModel() {
    std::vector<float> values(12);
    std::iota(values.begin(), values.end(), 0.0F);
    NamedTensors model;
    for (const char* name : {"head.bias", "head.weight", "body.weight"}) {
      model.set(name, TensorView::of(values, {3, 4}).value()).value();
    }
    save_weights(model_, model, {.metadata = {{"format", "pt"}, {"by", "me"}}}).value();
  }

  Outcome sliced(const std::string& slice) {
    return run_command({"show", model_, "--tensor", "head.bias", "--slice=" + slice});
  }

  std::string model_ = folder_ / "m.safetensors";
};

TEST_F(PartsOfAModel, ASliceMayLeaveEitherEndOpen) {
  EXPECT_TRUE(prints(sliced("0:2,1:3"), "float32 [2,2] of [3,4]\n[[1 2]\n [5 6]]\n"));
  EXPECT_TRUE(prints(sliced("2:"), "[[ 8  9 10 11]]\n"));
  EXPECT_TRUE(prints(sliced(":,:1"), "[[0]\n [4]\n [8]]\n"));
  EXPECT_TRUE(refuses(sliced("0:4"), "[3,4]"));
  EXPECT_TRUE(refuses(sliced("4:"), "[3,4]"));
  EXPECT_TRUE(refuses(sliced(":,:,:"), "[3,4]"));
  for (const char* wrong : {"1", "1:2,", "-1:", ":-1", "0:4:2", "a:b"}) {
    EXPECT_TRUE(refuses(sliced(wrong), "--slice", 2)) << wrong;
  }
}

TEST_F(PartsOfAModel, ASliceIsConvertedButNeverOverItsSource) {
  const std::string out = folder_ / "part.npy";
  ASSERT_TRUE(prints(run_command({"convert", model_, out, "--tensor", "head.bias", "--slice",
                                  "1:2,2:", "--dtype", "float16"})));
  EXPECT_TRUE(prints(run_command({"show", out}), "float16 [1,2]\n[[6 7]]\n"));
  EXPECT_TRUE(refuses(run_command({"convert", out, out, "--slice", ":,:1"}), "all but the slice"));
  EXPECT_EQ(load(out).value().shape(), Shape(1, 2));
}

TEST_F(PartsOfAModel, EveryReadingCommandTakesGlobs) {
  const auto filtered = [&](Arguments arguments) {
    arguments.insert(arguments.begin() + 1, {"--include", "head.*", "--include", "body.*",
                                             "--exclude", "*.weight", model_});
    return run_command(arguments);
  };
  EXPECT_TRUE(prints(filtered({"list"}), "safetensors: 1 tensor"));
  EXPECT_TRUE(prints(filtered({"diff", model_}), "1 tensor: 1 equal"));
  EXPECT_EQ(filtered({"show"}).out, run_command({"show", model_, "--tensor", "head.bias"}).out);
  ASSERT_TRUE(prints(filtered({"extract", folder_ / "out"})));
  EXPECT_EQ(names_in(folder_ / "out"), std::set<std::string>{"head.bias.npy"});
  ASSERT_TRUE(prints(filtered({"convert", folder_ / "out.npz"})));
  EXPECT_EQ(load_weights(folder_ / "out.npz")->size(), 1U);
  EXPECT_TRUE(refuses(filtered({"convert", model_}), "m.safetensors"));
  EXPECT_EQ(load_weights(model_)->size(), 3U);
  EXPECT_TRUE(refuses(run_command({"list", model_, "--include", "tail.*"}), "tail.*"));
}

TEST_F(PartsOfAModel, MetadataIsAddedToTheModelsOwn) {
  const std::string out = folder_ / "out.safetensors";
  const Weights::Metadata expected{{"format", "pt"}, {"by", "you"}, {"sum", "a=b,c"}};
  for (const char* choice : {"--all", "--tensor=head.bias"}) {
    ASSERT_TRUE(prints(run_command(
        {"convert", model_, out, choice, "--metadata", "by=you", "--metadata", "sum=a=b,c"})));
    EXPECT_EQ(open_weights(out)->metadata(), expected);
  }
  EXPECT_TRUE(refuses(run_command({"convert", model_, out, "--metadata", "by"}), "KEY=VALUE", 2));
  EXPECT_TRUE(refuses(run_command({"convert", model_, "-", "--metadata", "a=b"}), "--metadata", 2));
}

}  // namespace
}  // namespace tensorwire::test
