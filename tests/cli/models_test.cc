#include <set>

#include "cli/command.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

class Models : public CommandTest {
 protected:
  std::string with(const std::string& name, const std::vector<float>& w) {
    NamedTensors model;
    model.set("w", tensor_from(w));
    model.set("steps", tensor_from(std::vector<std::int64_t>{7}));
    save_weights(folder_ / name, model).value();
    return folder_ / name;
  }

  static testing::AssertionResult differs(const Outcome& outcome, std::string_view words) {
    if (outcome.status == 3 && outcome.out.find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << outcome;
  }

  std::string keras_ = project_file("tests/data/weights/checkpoint/keras3_export");
};

TEST_F(Models, VariablesAreListedShownAndExtractedByName) {
  EXPECT_TRUE(prints(run_command({"list", keras_, "--json"}),
                     R"(VARIABLE_VALUE", "name": "sequential/dense/bias")"));
  EXPECT_TRUE(prints(run_command({"show", keras_, "--tensor", "sequential/dense/bias"}), "mean"));
  EXPECT_TRUE(prints(run_command({"extract", keras_, folder_ / "out", "--dtype", "float16"})));
  EXPECT_EQ(load(folder_ / "out/sequential_dense_bias.npy").value().dtype(), DType::float16);
}

TEST_F(Models, StatsCoverFiniteValuesAndCountTheOthers) {
  const std::string model = with("m.npz", {1.5, -2, NAN, INFINITY, -INFINITY, 6.5});
  EXPECT_TRUE(prints(run_command({"list", model, "--stats", "--json"}),
                     R"("min": -2, "max": 6.5, "mean": 2, "nan": 1, "inf": 2})"));
  EXPECT_TRUE(prints(run_command({"list", model, "--stats"}), "-2   6.5  2     1    2\n"));
  EXPECT_TRUE(
      prints(run_command({"list", with("e.npz", {}), "--stats", "--json"}), R"("min": null)"));
}

TEST_F(Models, ConvertWritesEveryWeightInEachFormat) {
  for (const Arguments& output : {Arguments{"m.safetensors"}, {"m.npz"}, {"m.pb", "--all"}}) {
    Arguments arguments{"convert", keras_, folder_ / output[0]};
    arguments.insert(arguments.end(), output.begin() + 1, output.end());
    ASSERT_TRUE(prints(run_command(arguments)));
    EXPECT_EQ(identities(load_weights(folder_ / output[0]).value()),
              identities(load_weights(keras_).value()));
    EXPECT_TRUE(prints(run_command({"diff", keras_, folder_ / output[0]}), " 0 different"));
  }
  EXPECT_TRUE(
      prints(run_command({"convert", graph_, folder_ / "one.npz", "--tensor", "dense/bias"})));
  EXPECT_EQ(open_weights(folder_ / "one.npz").value().entries().at(0).name, "dense/bias");
  EXPECT_TRUE(
      refuses(run_command({"convert", graph_, folder_ / "m.bin", "--all"}), ".safetensors", 2));
  EXPECT_TRUE(refuses(
      run_on("convert", const_node("text", "dtype: DT_STRING"), {folder_ / "s.safetensors"}),
      "\"text\": safetensors has no string"));
  EXPECT_FALSE(exists(folder_ / "s.safetensors"));
}

TEST_F(Models, ADTypeTouchesItsOwnKindAndRefusesOverflowUnlessTold) {
  const std::string model = with("m.npz", {1, 1e6, -1e6, INFINITY});
  const std::string half = folder_ / "half.safetensors";
  EXPECT_TRUE(refuses(run_command({"convert", model, half, "--dtype=float16"}), "--out-of-range"));
  EXPECT_FALSE(exists(folder_ / "half.safetensors"));
  for (const auto& [rule, values] :
       {std::pair{"--out-of-range=clamp", "[     1  65504 -65504    inf]"},
        {"--out-of-range=round", "[   1  inf -inf  inf]"}}) {
    ASSERT_TRUE(prints(run_command({"convert", model, half, "--dtype=float16", rule})));
    EXPECT_TRUE(prints(run_command({"show", half, "--tensor", "w"}), values));
    EXPECT_EQ(open_weights(half)->read("steps")->dtype(), DType::int64);
    const std::string one = folder_ / "w.npy";
    ASSERT_TRUE(
        prints(run_command({"convert", model, one, "--tensor=w", "--dtype=float16", rule})));
    EXPECT_TRUE(prints(run_command({"show", one}), values));
    ASSERT_TRUE(prints(
        run_command({"extract", model, folder_ / "out", "--force", "--dtype=float16", rule})));
    EXPECT_EQ(file_content(folder_ / "out/w.npy"), file_content(one));
  }
}

TEST_F(Models, DiffComparesWhatIsNoWeightToo) {
  const auto graph = [&](const std::string& name, const std::string& axis,
                         const std::string& scale) {
    return folder_.write(name, const_node("axis", "dtype: DT_INT32 int_val: " + axis) +
                                   const_node("scale", "dtype: DT_FLOAT float_val: " + scale));
  };
  const std::string a = graph("a", "0", "0.5");
  EXPECT_TRUE(prints(run_command({"diff", a, graph("b", "0", "0.5")}), " 0 different"));
  EXPECT_TRUE(differs(run_command({"diff", a, graph("b", "1", "0.5")}), "axis"));
  EXPECT_TRUE(differs(run_command({"diff", a, graph("b", "0", "0.75")}), "scale"));
  EXPECT_TRUE(prints(run_command({"diff", a, graph("b", "0", "0.75"), "--atol=0.25"})));
  // No tolerance makes two vocabularies equal.
  const auto assets = project_file("tests/data/defaults/assets");
  EXPECT_TRUE(differs(run_command({"diff", assets / "a", assets / "b", "--atol=1000"}), "assets/"));
  EXPECT_TRUE(prints(run_command({"diff", assets / "a", assets / "a"}), "other part"));
  EXPECT_TRUE(refuses(
      run_command({"diff", folder_.write("empty.tfrecord", ""), folder_ / "empty.tfrecord"}),
      "nothing to compare"));
}

TEST_F(Models, DiffSaysHowModelsDiffer) {
  const std::string a = with("a.npz", {1, 100, NAN});
  const std::string b = with("b.safetensors", {1, 101, NAN});
  EXPECT_TRUE(prints(run_command({"diff", a, with("same.pb", {1, 100, NAN}), "--json"}), "[]\n"));
  EXPECT_TRUE(differs(run_command({"diff", a, b}),
                      "w  values: 1 of 3 differ, first at element 1, by at most 1\n"));
  EXPECT_TRUE(differs(run_command({"diff", a, b, "--json"}),
                      R"("count": 1, "first": 1, "max_abs_diff": 1})"));
  EXPECT_TRUE(
      differs(run_command({"diff", a, b, "--atol", "0.5", "--rtol", "1e-3"}), "1 different"));
  EXPECT_TRUE(prints(run_command({"diff", a, b, "--atol", "1"})));
  EXPECT_TRUE(prints(run_command({"diff", a, b, "--rtol", "0.01"})));
  EXPECT_TRUE(
      differs(run_command({"diff", a, with("n.npz", {1, 100, 0}), "--atol", "1e30"}), "element 2"));
  EXPECT_TRUE(differs(run_command({"diff", a, with("s.npz", {1})}),
                      "shape: float32 [3] in A, float32 [1] in B"));
  EXPECT_TRUE(differs(run_command({"diff", a, graph_}), "only in A"));
  EXPECT_TRUE(differs(run_command({"diff", a, graph_}), "only in B"));

  const std::string half = folder_ / "half.npz";
  ASSERT_TRUE(prints(run_command({"convert", a, half, "--dtype", "float16"})));
  EXPECT_TRUE(differs(run_command({"diff", a, half}), "dtype: float32"));
  EXPECT_TRUE(prints(run_command({"diff", a, half, "--atol", "0"})));
  EXPECT_TRUE(refuses(run_command({"diff", a, folder_ / "absent"}), "absent"));
  EXPECT_TRUE(refuses(run_command({"diff", a, b, "--atol=-1"}), "--atol", 2));
}

TEST_F(Models, DiffTellsApartIntegersThatADoubleCannot) {
  const std::string a = folder_.write("a", "dtype: DT_INT64 int64_val: 9007199254740993");
  const std::string b = folder_.write("b", "dtype: DT_UINT64 uint64_val: 9007199254740992");
  EXPECT_TRUE(differs(run_command({"diff", a, b, "--atol", "0.5"}), "by at most 1"));
}

}  // namespace
}  // namespace tensorwire::test
