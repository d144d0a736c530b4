#include <sys/stat.h>

#include "support/assertions.h"
#include "support/files.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

const DecodeOptions as_onnx{.dialect = Dialect::onnx};

TEST(Onnx, CountsMustMatchEvenWhenLenient) {
  const DecodeOptions lenient{.dialect = Dialect::onnx, .lenient = true};
  for (const std::string& wire :
       {onnx_header(1, {2}), onnx_header(1, {2}) + bytes_field(4, raw<float>({1})),
        onnx_header(7, {2}) + bytes_field(7, varints({1000})),
        onnx_header(7, {2}) + bytes_field(7, varints({1, 2, 3})),
        onnx_header(7, {0}) + bytes_field(7, varints({1})),
        onnx_header(8, {2}) + bytes_field(6, ""),
        onnx_header(14, {1}) + bytes_field(4, raw<float>({1, 2, 3})),
        onnx_header(22, {5}) + bytes_field(9, "ab"),
        onnx_header(1, {0}) + bytes_field(9, "abcd")}) {
    EXPECT_TRUE(refused(decode(wire, lenient), ErrorCode::invalid_tensor, "found"));
  }
}

TEST(Onnx, EmptyRawDataStillHidesTheTypedField) {
  const std::string typed = onnx_header(1, {1}) + bytes_field(4, raw<float>({1}));
  EXPECT_TRUE(refused(decode(typed + bytes_field(9, ""), as_onnx), ErrorCode::invalid_tensor));
  const Tensor both = decode(typed + bytes_field(9, raw<float>({2})), as_onnx).value();
  EXPECT_EQ(elements<float>(both), std::vector<float>{2});
}

TEST(Onnx, PacksTheFirstElementIntoTheLowBits) {
  const std::string nibbles = onnx_header(22, {3}) + bytes_field(9, "\x8f\x07");
  const std::string pairs = onnx_header(26, {5}) + bytes_field(5, varints({0xe4, 0x03}));
  const Tensor int4 = decode(nibbles, as_onnx).value();
  const Tensor int2 = decode(pairs, as_onnx).value();
  EXPECT_EQ(elements<std::int8_t>(int4), (std::vector<std::int8_t>{-1, -8, 7}));
  EXPECT_EQ(elements<std::int8_t>(int2), (std::vector<std::int8_t>{0, 1, -2, -1, -1}));
  EXPECT_EQ(encode(int4, {Dialect::onnx, Encoding::raw}).value(), nibbles);
  EXPECT_EQ(encode(int2, {Dialect::onnx, Encoding::typed}).value(), pairs);
}

TEST(Onnx, AnyBoolButZeroIsTrue) {
  const std::string typed = bytes_field(5, varints({256, std::int64_t{1} << 32, 1}));
  for (const std::string& values : {typed, bytes_field(9, raw<char>({2, 0, 1}))}) {
    const Tensor tensor = decode(onnx_header(9, {3}) + values, as_onnx).value();
    EXPECT_EQ(element_bytes(tensor), raw<char>({1, 0, 1}));
  }
}

TEST(Onnx, RefusesSegmentsAndRawStrings) {
  EXPECT_TRUE(
      refused(decode(onnx_header(2, {1}) + bytes_field(3, "") + bytes_field(9, "a"), as_onnx),
              ErrorCode::unsupported, "segment"));
  EXPECT_TRUE(refused(decode(onnx_header(8, {1}) + bytes_field(9, "\001a"), as_onnx),
                      ErrorCode::invalid_tensor, "string_data"));
}

class ExternalData : public testing::Test {
 protected:
  ExternalData() {
    scratch.write("model/sub/weights", raw<float>({1, 2, 3, 4}));
    scratch.write("secret", raw<float>({5, 6}));
  }

  static std::string two_floats(const std::string& location, const std::string& more = "") {
    return onnx_header(1, {2}) + entry("location", location) + more + number_field(14, 1);
  }

  static std::string entry(const std::string& key, const std::string& value) {
    return bytes_field(13, bytes_field(1, key) + bytes_field(2, value));
  }

  Result<Tensor> read(const std::string& wire, std::optional<DType> convert_to = {}) const {
    return decode(wire,
                  {.dialect = Dialect::onnx, .convert_to = convert_to, .external_data_dir = model});
  }

  ScratchFolder scratch;
  std::filesystem::path model = scratch / "model";
};

TEST_F(ExternalData, ReadsARangeOrTheRestOfTheFile) {
  const Tensor range =
      read(two_floats("sub/weights", entry("length", "8") + entry("offset", "4"))).value();
  EXPECT_EQ(elements<float>(range), (std::vector<float>{2, 3}));
  const Tensor rest =
      read(two_floats("./sub/../sub/weights", entry("offset", "8")), DType::float64).value();
  EXPECT_EQ(elements<double>(rest), (std::vector<double>{3, 4}));
}

TEST_F(ExternalData, TakesAnAbsentOrZeroLengthFromTheShape) {
  for (const std::string& length : {std::string(), entry("length", "0")}) {
    const Tensor middle = read(two_floats("sub/weights", entry("offset", "4") + length)).value();
    EXPECT_EQ(elements<float>(middle), (std::vector<float>{2, 3}));
  }
}

TEST_F(ExternalData, NeedsAFolderToBeNamed) {
  const std::string wire = two_floats((scratch / "secret").string());
  EXPECT_TRUE(inspect(wire, as_onnx).value().external);
  EXPECT_TRUE(refused(decode(wire, as_onnx), ErrorCode::unsupported, "external_data_dir"));
}

TEST_F(ExternalData, NeverLeavesTheFolder) {
  std::filesystem::create_symlink("../secret", model / "link");
  std::filesystem::create_directory_symlink("..", model / "up");
  const auto outside = [&](const std::string& location, std::string_view cause) {
    return refused(read(two_floats(location)), ErrorCode::invalid_tensor, cause);
  };
  EXPECT_TRUE(outside((scratch / "secret").string(), "absolute"));
  EXPECT_TRUE(outside("../secret", "\"..\""));
  EXPECT_TRUE(outside("sub/../../secret", "\"..\""));
  EXPECT_TRUE(outside("link", "symbolic link"));
  EXPECT_TRUE(outside("up/secret", "symbolic link"));
  EXPECT_TRUE(outside(std::string("sub/weights\0x", 13), "NUL"));
}

TEST_F(ExternalData, FollowsALinkThatStaysInside) {
  std::filesystem::create_symlink("sub/weights", model / "link");
  EXPECT_TRUE(succeeded(read(two_floats("link", entry("length", "8")))));
}

TEST_F(ExternalData, RefusesWhatIsNotARegularFileWithoutWaiting) {
  ASSERT_EQ(mkfifo((model / "pipe").c_str(), 0600), 0);
  for (const char* location : {"pipe", "sub", "."}) {
    EXPECT_TRUE(refused(read(two_floats(location)), ErrorCode::io, "regular file")) << location;
  }
  EXPECT_TRUE(refused(read(two_floats("missing")), ErrorCode::io, "\"missing\""));
}

TEST_F(ExternalData, RefusesARangeThatDoesNotFitTheFileOrTheShape) {
  for (const std::string& range :
       {entry("offset", "12"), entry("offset", "17"), entry("offset", "12") + entry("length", "8"),
        entry("offset", "-1"), entry("offset", "8x"), entry("length", "4"),
        entry("offset", "18446744073709551612") + entry("length", "8")}) {
    EXPECT_TRUE(
        refused(read(two_floats("sub/weights", range)), ErrorCode::invalid_tensor, "found"));
  }
}

}  // namespace
}  // namespace tensorwire::test
