#include <sys/resource.h>

#include <csignal>
#include <set>

#include "support/random_tensor.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

class Saving : public ModelTest, public testing::WithParamInterface<const char*> {
 protected:
  std::filesystem::path path_ = folder_ / (std::string("model.") + GetParam());
};

TEST_P(Saving, EveryDTypeComesBackOrIsRefusedByName) {
  std::mt19937_64 random(1);
  NamedTensors model;
  for (int number = 0; number < static_cast<int>(DType::variant); ++number) {
    const auto dtype = static_cast<DType>(number);
    for (const Shape& shape : {Shape{3, 2}, Shape{0, 5}, Shape{64, 16}}) {
      const std::string name = std::string(to_string(dtype)) + '/' + std::to_string(shape[0]);
      NamedTensors one;
      one.set(name, dtype == DType::string
                        ? Tensor::from_strings(std::vector<std::string>(shape.element_count(), "é"),
                                               shape)
                              .value()
                        : random_tensor(dtype, shape, random));
      const auto written = save_weights(path_, one);
      if (written) model.set(name, *one.find(name));
      EXPECT_TRUE(written || refused(written, ErrorCode::unsupported, name));
    }
  }
  ASSERT_GE(model.size(), 3 * 15U);
  ASSERT_TRUE(succeeded(save_weights(path_, model)));
  EXPECT_TRUE(identities(load_weights(path_).value()) == identities(model));
  EXPECT_TRUE(identities(map_weights(path_).value()) == identities(model));
}

TEST_P(Saving, TensorsAreLaidOutToBeMapped) {
  NamedTensors model = small_model();
  model.set("a_few_bytes", tensor_from(std::vector<std::uint8_t>(3)));
  model.set("large", counting({64, 257}));
  ASSERT_TRUE(succeeded(save_weights(path_, model)));
  const NamedTensors mapped = map_weights(path_).value();
  for (const auto& [name, tensor] : mapped) EXPECT_TRUE(tensor.is_mapped()) << name;
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(mapped.find("large")->bytes().data()) % 64, 0U);
  const NamedTensors loaded = load_weights(path_).value();
  for (const auto& [name, tensor] : loaded) EXPECT_FALSE(tensor.is_mapped()) << name;

  // The mapped tensors belong to the old file, so they can be saved over it.
  ASSERT_TRUE(succeeded(save_weights(path_, mapped)));
  EXPECT_TRUE(identities(load_weights(path_).value()) == identities(model));
}

TEST_P(Saving, ConvertsItsOwnKindAndKeepsMetadata) {
  const Weights::Metadata metadata{{"format", "pt"}, {"größe", "\"a\"\n"}};
  ASSERT_TRUE(succeeded(
      save_weights(path_, small_model(), {.convert_to = DType::float16, .metadata = metadata})));
  const Weights weights = open_weights(path_).value();
  EXPECT_EQ(weights.metadata(), metadata);
  EXPECT_EQ(weights.entries().size(), 3U);
  EXPECT_EQ(outcome(weights.read("dense/kernel")),
            outcome(convert(counting({3, 4}), DType::float16)));
  EXPECT_EQ(weights.read("steps").value().dtype(), DType::int64);
}

TEST_P(Saving, AModelOfNothingComesBack) {
  ASSERT_TRUE(succeeded(save_weights(path_, {})));
  EXPECT_TRUE(load_weights(path_).value().empty());
}

TEST_P(Saving, AFailedOrKilledSaveLeavesTheOldFile) {
  folder_.write(path_.filename().native(), "old");
  NamedTensors model = small_model();
  model.set("z", tensor_from(std::vector<std::int32_t>{300}));
  EXPECT_TRUE(
      refused(save_weights(path_, model, {.convert_to = DType::int8}), ErrorCode::lossy, "\"z\""));

  model.set("large", counting({1 << 18}));
  const auto save_with_little_room = [&] {
    const rlimit limit{.rlim_cur = 4096, .rlim_max = 4096};
    const rlimit no_core{};
    setrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_CORE, &no_core);
    static_cast<void>(save_weights(path_, model));
  };
  EXPECT_EXIT(save_with_little_room(), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(file_content(path_), "old");
}

INSTANTIATE_TEST_SUITE_P(Format, Saving, testing::Values("safetensors", "npz", "pb"),
                         [](const auto& test) { return std::string(test.param); });

TEST_F(ModelTest, AnUnknownExtensionIsAnError) {
  for (const char* name : {"model", "model.onnx", "model.npy"}) {
    EXPECT_TRUE(refused(save_weights(folder_ / name, small_model()), ErrorCode::unsupported,
                        ".safetensors, .npz"));
  }
  EXPECT_TRUE(names_in(folder_.path()).empty());
}

}  // namespace
}  // namespace tensorwire::test
