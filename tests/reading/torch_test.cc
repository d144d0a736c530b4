#include <gtest/gtest.h>

#include "support/wire.h"
#include "weights/models.h"

namespace tensorwire::test {
namespace {

using namespace std::string_literals;

class Torch : public ModelTest {
 protected:
  static std::filesystem::path data() { return own_data() / "torch"; }

  static std::string text(const std::string& value) {
    return 'U' + std::string(1, static_cast<char>(value.size())) + value;
  }

  // A view of the file's one storage, which holds the floats 0 to 5.
  static std::string view(char offset, char size, char stride) {
    return "ctorch._utils\n_rebuild_tensor_v2\n((" + text("storage") + "ctorch\nFloatStorage\n" +
           text("0") + text("cpu") + "K\6NtQK" + offset + 'K' + size + "\x85K" + stride +
           "\x85\x89}tR";
  }

  // The older form of file, around the opcodes of an object.
  Result<NamedTensors> load_pickle(const std::string& object) const {
    const std::string start =
        "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.M\xe9\x03.}.";
    const std::string storage = raw<std::int64_t>({6}) + raw<float>({0, 1, 2, 3, 4, 5});
    return load_weights(folder_.write("m.pt", start + object + ".]" + text("0") + "a." + storage));
  }
};

TEST_F(Torch, EveryTensorHasItsBitsWhetherLoadedOrMapped) {
  std::map<std::string, std::map<std::string, std::string>> files;
  for (const auto& row : read_table(data() / "manifest.tsv")) {
    files[row[0]][row[1].empty() ? "." : row[1]] = row[2] + row[3] + ' ' + row[4];
  }
  ASSERT_EQ(files.size(), 11U);
  for (const auto& [file, expected] : files) {
    const auto loaded = load_weights(data() / file);
    ASSERT_TRUE(succeeded(loaded));
    std::map<std::string, std::string> found;
    for (const auto& [name, tensor] : *loaded) found[name] = summary(Result(tensor));
    EXPECT_EQ(found, expected) << file;
    EXPECT_EQ(identities(map_weights(data() / file).value()), identities(*loaded)) << file;
    EXPECT_EQ(loaded->metadata.at("format"), "pt");
  }
}

TEST_F(Torch, ContiguousTensorsAreMapped) {
  const NamedTensors views = map_weights(data() / "views.pt").value();
  EXPECT_TRUE(views.find("whole")->is_mapped());
  EXPECT_TRUE(views.find("tied")->is_mapped());
  EXPECT_FALSE(views.find("transposed")->is_mapped());
}

TEST_F(Torch, WhatCannotBeReadIsRefusedWithItsCause) {
  EXPECT_TRUE(
      refused(load_weights(data() / "whole_module.pt"), ErrorCode::unsupported, "state_dict"));
  EXPECT_TRUE(refused(load_weights(data() / "sparse.pt"), ErrorCode::unsupported, "sparse"));
  EXPECT_TRUE(refused(load_weights(data() / "cut.pt"), ErrorCode::malformed, "cut"));
}

TEST_F(Torch, AFlippedBitInAStorageIsFound) {
  std::string content = file_content(data() / "one_tensor.pt");
  const NamedTensors good = load_weights(data() / "one_tensor.pt").value();
  content[content.find(element_bytes(*good.find("."))) + 9] ^= 1;
  const auto file = folder_.write("m.pt", content);
  EXPECT_TRUE(refused(load_weights(file), ErrorCode::malformed, "checksum"));
  EXPECT_TRUE(refused(map_weights(file), ErrorCode::malformed, "checksum"));
}

TEST_F(Torch, TwoTensorsOfOneNameAreBothKept) {
  const NamedTensors both = load_pickle("}(" + text("a.b") + view(0, 2, 1) + text("a") + '}' +
                                        text("b") + view(4, 2, 1) + "su")
                                .value();
  EXPECT_EQ(identity(*both.find("a.b")), identity(counting({2})));
  EXPECT_EQ(identity(*both.find("a.b#2")), identity(counting({2}, 4)));
}

TEST_F(Torch, AViewMustLieInsideItsStorage) {
  EXPECT_TRUE(succeeded(load_pickle(view(1, 3, 2))));
  EXPECT_TRUE(refused(load_pickle(view(2, 3, 2)), ErrorCode::invalid_tensor, "reaches element 6"));
}

TEST_F(Torch, NothingIsRun) {
  const std::filesystem::path trace = folder_ / "trace";
  const std::string call = "cos\nsystem\n" + text("touch " + trace.native()) + "\x85R";
  EXPECT_EQ(load_pickle("}(" + text("x") + call + text("w") + view(0, 6, 1) + 'u')->size(), 1U);
  EXPECT_FALSE(exists(trace));
}

TEST_F(Torch, DepthAndSharingAreBoundedAndCyclesEnd) {
  EXPECT_TRUE(refused(load_pickle(view(0, 1, 1) + std::string(100'000, '\x85')),
                      ErrorCode::limit_exceeded, "deeper"));
  std::string doubling = view(0, 1, 1);
  for (int i = 0; i < 60; ++i) doubling += "2\x86";
  EXPECT_TRUE(refused(load_pickle(doubling), ErrorCode::limit_exceeded));
  EXPECT_EQ(load_pickle("]q\0h\0a"s + view(0, 1, 1) + 'a')->size(), 1U);
}

}  // namespace
}  // namespace tensorwire::test
