#include <fstream>

#include "support/wire.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

using HugeModel = ModelTest;

// The file is a hole but for its ends, so it takes neither disk nor time.
TEST_F(HugeModel, TensorsOfMoreThanFourGiBAndAfterThemAreReached) {
  constexpr std::uint64_t size = (std::uint64_t{1} << 32) + 64;
  const std::string end = std::to_string(size);
  std::string header = R"({"huge":{"dtype":"U8","shape":[)" + end + R"(],"data_offsets":[0,)" +
                       end + R"(]},"last":{"dtype":"U8","shape":[2],"data_offsets":[)" + end + ',' +
                       std::to_string(size + 2) + "]}}";
  header.resize(248, ' ');
  const auto path = folder_.write("huge.safetensors", raw<std::uint64_t>({header.size()}) + header);
  resize_file(path, 256 + size - 1);
  std::ofstream(path, std::ios::binary | std::ios::app) << "\7\1\2";

  const Weights weights = open_weights(path).value();
  EXPECT_EQ(outcome(weights.read("last")), identity(tensor_from<std::uint8_t>({1, 2})));
  const SharedTensor huge = weights.map("huge").value();
  EXPECT_EQ(huge.bytes().size(), size);
  EXPECT_EQ(huge.bytes().back(), std::byte{7});

  NamedTensors model;
  model.set("huge", huge);
  EXPECT_TRUE(refused(save_weights(folder_ / "huge.pb", model), ErrorCode::limit_exceeded));
}

TEST_F(HugeModel, AnArchiveHoldsMoreMembersThanPlainZipCounts) {
  const SharedTensor one = counting({1});
  NamedTensors model;
  for (int i = 0; i < 70'000; ++i) model.set(std::to_string(i), one);
  const Weights weights = open_weights(saved("many.npz", model)).value();
  EXPECT_EQ(weights.entries().size(), model.size());
  EXPECT_EQ(outcome(weights.read("9999")), identity(one));
}

}  // namespace
}  // namespace tensorwire::test
