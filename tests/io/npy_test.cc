#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "io/checks.h"
#include "support/guarded_buffer.h"

namespace tensorwire::test {
namespace {

using namespace std::string_view_literals;

Result<Tensor> decode_numpy_file(const std::string& name, const DecodeOptions& options = {}) {
  return decode_npy(file_content(numpy_file(name)), options);
}

std::string npy_with(std::string_view dict, std::string_view values = {}) {
  std::string file("\x93NUMPY\1\0"sv);
  file += {static_cast<char>(dict.size() & 0xff), static_cast<char>(dict.size() >> 8)};
  return file.append(dict).append(values);
}

std::string npy_of(const std::string& descr, const std::string& shape, std::string_view values) {
  return npy_with("{'descr':'" + descr + "','fortran_order':False,'shape':" + shape + "}", values);
}

Tensor words() { return Tensor::from_strings({"", "a\0b"sv, "é€", "😀"}, {2, 2}).value(); }

void expect_as_numpy_writes(const std::string& name, const Tensor& tensor) {
  SCOPED_TRACE(name);
  EXPECT_TRUE(holds(decode_numpy_file(name), tensor));
  EXPECT_EQ(encode_npy(tensor).value(), file_content(numpy_file(name)));
}

TEST(Npy, ReadsAndWritesTheBytesThatNumPyWrites) {
  expect_as_numpy_writes("float16", ramp<float16>({2, 3, 4}));
  expect_as_numpy_writes("float32", ramp({2, 3, 4}));
  expect_as_numpy_writes("float64", ramp<double>({2, 3, 4}));
  expect_as_numpy_writes("int8", ramp<std::int8_t>({2, 3, 4}));
  expect_as_numpy_writes("uint16", ramp<std::uint16_t>({2, 3, 4}));
  expect_as_numpy_writes("int64", ramp<std::int64_t>({2, 3, 4}));
  expect_as_numpy_writes("complex64", ramp<std::complex<float>>({2, 3, 4}));
  expect_as_numpy_writes("empty", ramp<std::int32_t>({0}));
  expect_as_numpy_writes("bytes", words());

  Tensor scalar = ramp<double>({});
  scalar.values<double>().value()[0] = 2.5;
  expect_as_numpy_writes("scalar", scalar);
  Tensor bools = Tensor::allocate(DType::boolean, {2, 3, 4}).value();
  for (std::size_t i = 0; i < 24; i += 3) bools.values<bool>().value()[i] = true;
  expect_as_numpy_writes("bool", bools);
}

TEST(Npy, ReadsEveryVersionOrderAndByteOrder) {
  for (const char* name : {"version_2", "version_3", "fortran", "big_endian"}) {
    EXPECT_TRUE(holds(decode_numpy_file(name), ramp({2, 3, 4}))) << name;
    EXPECT_TRUE(
        holds(decode_numpy_file(name, {.convert_to = DType::float64}), ramp<double>({2, 3, 4})));
  }
  EXPECT_TRUE(holds(decode_numpy_file("big_endian_fortran_complex64"),
                    ramp<std::complex<float>>({2, 3, 4})));
  EXPECT_TRUE(holds(decode_numpy_file("unicode"), words()));
  EXPECT_TRUE(holds(decode_numpy_file("big_endian_fortran_unicode"), words()));
}

TEST(Npy, TransposesAndConvertsArraysOfManyBlocks) {
  constexpr std::size_t rows = 301;
  constexpr std::size_t columns = 203;
  std::string values(rows * columns * sizeof(float), '\0');
  for (std::size_t i = 0; i < rows * columns; ++i) {
    const std::size_t row_major_index = i % rows * columns + i / rows;
    const auto value = static_cast<float>(row_major_index);
    std::memcpy(&values[i * sizeof value], &value, sizeof value);
  }
  const std::string file =
      npy_with("{'descr':'<f4','fortran_order':True,'shape':(301,1,203)}", values);
  const Tensor doubles = ramp<double>({rows, 1, columns});
  const Tensor floats = ramp({rows, 1, columns});
  EXPECT_TRUE(holds(decode_npy(file), floats));
  EXPECT_TRUE(holds(decode_npy(file, {.convert_to = DType::float64}), doubles));
  EXPECT_TRUE(holds(decode_npy(*encode_npy(doubles), {.convert_to = DType::float32}), floats));
  EXPECT_TRUE(holds(decode_npy(*encode_npy(floats, {.convert_to = DType::float64})), doubles));
}

TEST(Npy, ReadsHeadersAsOtherWritersSpellThem) {
  for (const char* dict : {R"({"shape": (3L, ), "fortran_order": False, "descr": "u1"})",
                           "{ 'descr' : '=u1' ,\r\n'fortran_order':True,'shape':(3),}\n",
                           "{'descr': '>u1', 'fortran_order': False, 'shape': (3,)}"}) {
    EXPECT_TRUE(holds(decode_npy(npy_with(dict, "\0\1\2"sv)), ramp<std::uint8_t>({3}))) << dict;
  }
}

TEST(Npy, ReadsSlicesCutAnywhere) {
  const std::string file = file_content(numpy_file("fortran"));
  const std::string_view whole = file;
  for (std::size_t cut = 0; cut <= file.size(); ++cut) {
    const std::vector slices{whole.substr(0, cut), ""sv, whole.substr(cut)};
    ASSERT_TRUE(holds(decode_npy(slices), ramp({2, 3, 4}))) << cut;
  }
}

TEST(Npy, RefusesEveryTruncationWithoutReadingPastIt) {
  const std::string file = file_content(numpy_file("version_2"));
  GuardedBuffer buffer(file.size());
  for (std::size_t size = 0; size < file.size(); ++size) {
    const auto cut = buffer.assign(std::as_bytes(std::span(file).first(size)));
    ASSERT_TRUE(fails(decode_npy(cut), ErrorCode::malformed, "expected")) << size;
    ASSERT_FALSE(inspect_npy(cut)) << size;
  }
}

TEST(Npy, SaysWhyAnArrayIsNoTensor) {
  EXPECT_TRUE(fails(decode_numpy_file("object"), ErrorCode::unsupported, "Python objects"));
  EXPECT_TRUE(fails(decode_numpy_file("structured"), ErrorCode::unsupported, "structured"));
  EXPECT_TRUE(fails(decode_numpy_file("dates"), ErrorCode::unsupported, "dates"));
  EXPECT_TRUE(fails(decode_npy(npy_of("<V2", "()", "ab")), ErrorCode::unsupported, "bfloat16"));
  EXPECT_TRUE(fails(decode_npy(npy_of("\x1b", "()", "")), ErrorCode::unsupported, "'\\x1b'"));
  EXPECT_TRUE(fails(decode_npy("\x93NUMPY\4\0"sv), ErrorCode::unsupported, "found 4.0"));
}

TEST(Npy, RefusesBadHeadersAndValues) {
  EXPECT_TRUE(fails(decode_npy(npy_with("{'descr':'<f4'}")), ErrorCode::malformed, "keys"));
  EXPECT_TRUE(fails(decode_npy(npy_of("u1", "(1 1)", "a")), ErrorCode::malformed, ", or )"));
  EXPECT_TRUE(fails(decode_npy(npy_of("u1", "(-1,)", "")), ErrorCode::invalid_tensor, "negative"));
  EXPECT_TRUE(fails(decode_npy(npy_of("u1", "(4294967296,4294967296)", "")),
                    ErrorCode::invalid_tensor, "2^63"));
  EXPECT_TRUE(fails(decode_npy(npy_of("<f8", "(4611686018427387904,)", "")), ErrorCode::malformed,
                    "end of the file"));
  EXPECT_TRUE(
      fails(decode_npy(npy_of("<U1", "()", "\0\xd8\0\0"sv)), ErrorCode::invalid_tensor, "Unicode"));
}

TEST(Npy, ReadsAnyBoolButZeroAsTrue) {
  const Tensor mask = decode_npy(npy_of("|b1", "(3,)", "\0\xff\2"sv)).value();
  EXPECT_TRUE(std::ranges::equal(mask.values<bool>().value(), std::array{false, true, true}));
}

TEST(Npy, RefusesToWriteABoolThatIsNeitherZeroNorOne) {
  const std::array bytes{std::byte{1}, std::byte{2}};
  EXPECT_TRUE(fails(encode_npy(TensorView::of(DType::boolean, {2}, bytes).value()),
                    ErrorCode::invalid_tensor, "2 at element 1"));
}

TEST(Npy, ReadsEverySpellingOfADtypeThatNumPyDoes) {
  const std::pair<const char*, DType> spellings[] = {
      {"<f", DType::float32}, {"float32", DType::float32}, {"B", DType::uint8},
      {"b", DType::int8},     {"b1", DType::boolean},      {"?", DType::boolean},
      {"<e", DType::float16}, {"double", DType::float64},  {"<l", DType::int64},
      {"=H", DType::uint16},  {"<F", DType::complex64},    {"bool", DType::boolean}};
  for (const auto& [descr, dtype] : spellings) {
    EXPECT_EQ(decode_npy(npy_of(descr, "(0,)", "")).value().dtype(), dtype) << descr;
  }
  EXPECT_TRUE(fails(decode_npy(npy_of("e half", "(0,)", "")), ErrorCode::unsupported, "e half"));
  EXPECT_TRUE(holds(decode_npy(npy_with("{u'descr': u'<f4', u'fortran_order': False, "
                                        "u'shape': (0L,)}")),
                    ramp({0})));
}

TEST(Npy, IgnoresALineEndAfterTheArrayUnlessLineEndsWereRewritten) {
  std::string file = encode_npy(ramp({2, 3})).value();
  EXPECT_TRUE(holds(decode_npy(file + "\n"), ramp({2, 3})));
  EXPECT_TRUE(holds(decode_npy(file + "\r\n"), ramp({2, 3})));
  EXPECT_TRUE(fails(decode_npy(file + "\n" + file), ErrorCode::lossy, "second array"));
  file.back() = '\n';
  EXPECT_TRUE(fails(decode_npy(file.insert(file.find('\n', 10), "\r")), ErrorCode::lossy, ""));
}

TEST(Npy, DropsASecondArrayOnlyWhenLenient) {
  const std::string one = file_content(numpy_file("float32"));
  EXPECT_TRUE(fails(decode_npy(one + one), ErrorCode::lossy, "second array"));
  EXPECT_TRUE(holds(decode_npy(one + one, {.lenient = true}), ramp({2, 3, 4})));
}

TEST(Npy, AppliesLimitsAfterConversion) {
  DecodeOptions options{.convert_to = DType::float64, .limits = {.max_decoded_bytes = 192}};
  EXPECT_EQ(inspect_npy(file_content(numpy_file("float32")), options).value().decoded_size, 192U);
  EXPECT_TRUE(decode_numpy_file("float32", options));
  options.limits.max_decoded_bytes = 191;
  EXPECT_TRUE(
      fails(decode_numpy_file("float32", options), ErrorCode::limit_exceeded, "max_decoded_bytes"));
  EXPECT_TRUE(fails(decode_npy(npy_of("|S0", "(1000000000000,)", "")), ErrorCode::limit_exceeded,
                    "max_fill_bytes"));
  EXPECT_TRUE(fails(decode_numpy_file("bytes", {.convert_to = DType::int8}), ErrorCode::unsupported,
                    "string"));
}

TEST(Npy, NamesTheDTypeThatKeepsWhatNumPyLacks) {
  const Tensor brain = ramp<bfloat16>({2, 3, 4});
  EXPECT_TRUE(
      fails(encode_npy(brain), ErrorCode::unsupported, "no bfloat16; use `convert_to` float32"));
  EXPECT_EQ(encode_npy(brain, {.convert_to = DType::float32}).value(),
            file_content(numpy_file("float32")));
  EXPECT_TRUE(fails(encode_npy(*Tensor::allocate(DType::int4, {2})), ErrorCode::unsupported,
                    "use `convert_to` int8"));
}

TEST(Npy, RefusesToWriteWhatNumPyWouldMisread) {
  EXPECT_TRUE(fails(encode_npy(*Tensor::from_strings({"a", "b\0"sv}, {2})), ErrorCode::lossy,
                    "string 1 ends in a NUL"));
  EXPECT_TRUE(fails(encode_npy(ramp(std::vector(65, 1))), ErrorCode::unsupported, "rank"));

  const std::string long_text(100'000, 'x');
  std::vector<std::string_view> lopsided(10'000);
  lopsided[0] = long_text;
  EXPECT_TRUE(fails(encode_npy(*Tensor::from_strings(lopsided, {lopsided.size()})),
                    ErrorCode::limit_exceeded, "pads"));
}

}  // namespace
}  // namespace tensorwire::test
