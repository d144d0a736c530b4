#include "io/checks.h"

namespace tensorwire::test {
namespace {

// Each file was saved by the release that its folder names, from the array that its name starts
// with.
TEST(Released, FilesStillLoadAndMap) {
  const auto folder = std::filesystem::path(NPY_FILES).parent_path() / "released/8b66013";
  std::size_t count = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    const std::filesystem::path& file = entry.path();
    const Tensor original = load(numpy_file(file.stem().stem())).value();
    const DecodeOptions options{.dialect = file.extension() == ".onnx" ? Dialect::onnx
                                                                       : Dialect::tensorflow};
    EXPECT_TRUE(holds(load(file, options), original)) << file;
    EXPECT_TRUE(holds(map_file(file, options), original)) << file;
    ++count;
  }
  EXPECT_GE(count, 11U);
}

}  // namespace
}  // namespace tensorwire::test
