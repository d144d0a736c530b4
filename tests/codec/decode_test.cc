#include <array>
#include <thread>

#include "support/assertions.h"
#include "support/random_tensor.h"
#include "support/slices.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

TEST(Decode, GivesAlignedMemoryForSmallAndLargeTensors) {
  for (const std::int64_t count : {1, 1000, 3 << 20}) {
    const Tensor tensor =
        decode(tf_header(1, {count}) + bytes_field(5, raw<float>({2.5F}))).value();
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(tensor.bytes().data()) % 64, 0U);
    EXPECT_EQ(elements<float>(tensor), std::vector<float>(static_cast<std::size_t>(count), 2.5F));
  }
}

TEST(Decode, ErrorsSayWhatWasExpectedAndFoundAndWhere) {
  const std::string header = tf_header(1, {3});
  const auto result = decode(header + bytes_field(4, "12345678"));
  ASSERT_TRUE(refused(result, ErrorCode::invalid_tensor,
                      "expected 12 bytes in tensor_content for float32 of shape [3], found 8"));
  EXPECT_EQ(result.error().offset, header.size());

  const std::string ints = tf_header(3, {3}) + bytes_field(7, "\x01\x02\x80");
  EXPECT_EQ(decode(ints).error().offset, ints.size() - 1);
}

TEST(Decode, ErrorsEscapeTextFromTheInput) {
  const std::string dim = bytes_field(2, bytes_field(2, "\x1b[2J\xff"));
  EXPECT_TRUE(refused(decode(number_field(1, 1) + bytes_field(2, dim)), ErrorCode::malformed,
                      "\"\\x1b[2J\\xff\""));
}

TEST(DecodeInto, ReusesMemoryThatIsLargeEnough) {
  Tensor tensor = decode(tf_floats({1, 2, 3, 4})).value();
  const std::byte* const memory = tensor.bytes().data();
  ASSERT_TRUE(
      succeeded(decode_into(tf_header(9, {2}) + bytes_field(10, varints({-1, 7})), tensor)));
  EXPECT_EQ(tensor.bytes().data(), memory);
  EXPECT_EQ(elements<std::int64_t>(tensor), (std::vector<std::int64_t>{-1, 7}));
}

TEST(DecodeInto, LeavesAnEmptyUsableTensorAfterAFailure) {
  Tensor tensor = decode(tf_floats({1, 2})).value();
  ASSERT_FALSE(decode_into(tf_header(3, {2}) + bytes_field(7, "\x01\x80"), tensor));
  EXPECT_EQ(identity(tensor), "float32[0]");
  ASSERT_TRUE(succeeded(decode_into(tf_floats({5}), tensor)));
  EXPECT_EQ(elements<float>(tensor), std::vector<float>{5});
}

TEST(DecodeInto, ReadsInputThatLiesInTheReusedTensor) {
  const std::vector<std::int64_t> values(500, 3);
  const std::vector<std::string> inner = {tf_header(9, {500}) + bytes_field(10, varints(values)),
                                          std::string(5000, 'x')};
  Tensor tensor = Tensor::from_strings(inner, Shape{2}).value();
  ASSERT_TRUE(succeeded(decode_into(tensor.strings().value()[0], tensor)));
  EXPECT_EQ(elements<std::int64_t>(tensor), values);
}

TEST(DecodeInto, FillsTheStartOfALongerRangeAndNothingElse) {
  std::vector<std::int32_t> out(200, -5);
  const std::vector<std::int64_t> values(70, 300);
  EXPECT_EQ(decode_into(tf_header(3, {7, 10}) + bytes_field(7, varints(values)), out).value(),
            (Shape{7, 10}));
  std::vector<std::int32_t> expected(70, 300);
  expected.resize(200, -5);
  EXPECT_EQ(out, expected);
}

TEST(DecodeInto, RefusesARangeOfTheWrongTypeOrSizeUntouched) {
  std::array<float, 2> floats = {8, 9};
  std::array<double, 4> doubles = {};
  const std::string wire = tf_floats({1, 2, 3});
  EXPECT_TRUE(refused(decode_into(wire, floats), ErrorCode::buffer_too_small, "3 elements"));
  EXPECT_EQ(floats[0], 8);
  EXPECT_TRUE(refused(decode_into(wire, doubles), ErrorCode::type_mismatch, "float64"));
  ASSERT_TRUE(succeeded(decode_into(wire, doubles, {.convert_to = DType::float64})));
  EXPECT_EQ(doubles, (std::array<double, 4>{1, 2, 3, 0}));
}

TEST(View, PointsIntoTheInputOrSaysWhyNot) {
  const std::vector<float> values = {1, 2, 3};
  const std::string padded =
      encode(TensorView::of(values, Shape{3}).value(), {.align = true}).value();
  EXPECT_EQ(static_cast<const void*>(view(padded).value().bytes().data()), padded.data() + 64);

  const auto why = [](const Input& wire, std::string_view text, const DecodeOptions& options = {}) {
    return refused(view(wire, options), ErrorCode::not_viewable, text);
  };
  const std::string shifted = " " + padded;
  const std::string one = bytes_field(5, raw<float>({1}));
  EXPECT_TRUE(why(std::string_view(shifted).substr(1), "not aligned"));
  EXPECT_TRUE(why(Sliced::at(padded, 70).slices(), "several slices"));
  EXPECT_TRUE(why(padded, "not float64", {.convert_to = DType::float64}));
  EXPECT_TRUE(why(tf_header(1, {2}) + one, "fewer values"));
  EXPECT_TRUE(why(tf_header(1, {2}) + one + one, "2 runs"));
  EXPECT_TRUE(why(tf_header(4, {1}) + bytes_field(7, "\x01"), "varints"));
  EXPECT_TRUE(why(tf_header(7, {1}) + bytes_field(8, "a"), "strings"));
  EXPECT_TRUE(why(tf_header(29, {1}) + bytes_field(4, "\x0f"), "element 0"));
}

TEST(View, AcceptsAPayloadThatStartsItsSlice) {
  const std::string wire = tf_floats({1, 2});
  const Sliced input = Sliced::at(wire, wire.size() - 8);
  EXPECT_EQ(view(input.slices()).value().bytes().data(), input.slices()[1].data());
}

TEST(Limits, RefuseAFewBytesThatClaimGigabytesAndNameTheOption) {
  for (const std::string& values : {std::string(), bytes_field(5, raw<float>({1}))}) {
    EXPECT_TRUE(refused(decode(tf_header(1, {1 << 29}) + values), ErrorCode::limit_exceeded,
                        "max_fill_bytes"));
  }
  EXPECT_TRUE(refused(decode(tf_header(7, {1 << 20}) + bytes_field(8, std::string(2000, 'x'))),
                      ErrorCode::limit_exceeded, "max_fill_bytes"));
  EXPECT_TRUE(refused(decode(tf_header(7, {1 << 30}) + bytes_field(4, "\x01x")),
                      ErrorCode::invalid_tensor, "lengths"));
  EXPECT_TRUE(refused(
      decode(onnx_header(7, {1 << 30}) + bytes_field(7, "\x01"), {.dialect = Dialect::onnx}),
      ErrorCode::invalid_tensor, "found 1"));
}

TEST(Limits, CountExactlyWhatIsNotOnTheWire) {
  const std::string full = tf_header(9, {100}) + bytes_field(10, std::string(100, '\x01'));
  const std::string short_by_two = tf_header(9, {100}) + bytes_field(10, std::string(98, '\x01'));
  EXPECT_TRUE(succeeded(decode(full, {.limits = {.max_fill_bytes = 0}})));
  EXPECT_TRUE(succeeded(decode(short_by_two, {.limits = {.max_fill_bytes = 16}})));
  EXPECT_TRUE(refused(decode(short_by_two, {.limits = {.max_fill_bytes = 15}}),
                      ErrorCode::limit_exceeded, "16 bytes"));
}

TEST(Limits, ApplyToTheSizeAfterConversion) {
  const std::string wire = tf_floats({1, 2});
  const Limits limits{.max_decoded_bytes = 8};
  EXPECT_TRUE(succeeded(decode(wire, {.limits = limits})));
  EXPECT_TRUE(refused(decode(wire, {.convert_to = DType::float64, .limits = limits}),
                      ErrorCode::limit_exceeded, "max_decoded_bytes"));
}

TEST(Limits, MemoryThatCannotBeHadIsAnError) {
  const DecodeOptions unlimited{.limits = {.max_fill_bytes = SIZE_MAX}};
  for (const int dtype : {1, 7, 18}) {
    for (const std::int64_t count : {std::int64_t{1} << 56, INT64_MAX}) {
      EXPECT_TRUE(refused(decode(tf_header(dtype, {count}), unlimited), ErrorCode::out_of_memory));
    }
  }
}

TEST(Limits, InputOfTwoGibibytesIsRefusedUnread) {
  const std::vector<std::byte> mebibyte(1 << 20);
  const std::vector<Bytes> slices(2048, mebibyte);
  EXPECT_TRUE(refused(decode(slices), ErrorCode::limit_exceeded, "2 GiB"));
  EXPECT_TRUE(refused(inspect(Input(mebibyte.data(), std::size_t{1} << 31)),
                      ErrorCode::limit_exceeded, "2 GiB"));
}

TEST(Limits, NoDepthOverflowsTheStack) {
  const std::string groups = std::string(1 << 20, tag(15, 3)[0]);
  EXPECT_TRUE(refused(decode(groups, {.limits = {.max_depth = INT32_MAX}}),
                      ErrorCode::limit_exceeded, "max_depth"));
  std::string nested;
  for (int i = 0; i < 600; ++i) nested = bytes_field(15, bytes_field(3, nested));
  EXPECT_TRUE(refused(decode(nested, {.limits = {.max_depth = INT32_MAX}}),
                      ErrorCode::limit_exceeded, "max_depth"));
}

TEST(Dialects, NumberTwentySevenIsAMapOnlyToHydrosphere) {
  const std::string wire = tf_header(27, {1});
  EXPECT_EQ(decode(wire).value().dtype(), DType::float8_e4m3b11fnuz);
  EXPECT_EQ(inspect(wire, {.dialect = Dialect::hydrosphere}).value().dtype, DType::map);
  EXPECT_TRUE(
      refused(decode(wire, {.dialect = Dialect::hydrosphere}), ErrorCode::unsupported, "map"));
}

TEST(ConcurrentCodec, ThreadsShareInputsAndTensors) {
  std::mt19937_64 random(2);
  std::vector<SharedTensor> tensors;
  for (int i = 0; i < 40; ++i) tensors.emplace_back(random_tensor(Dialect::tensorflow, random));
  std::vector<std::jthread> threads;
  for (const Encoding encoding : {Encoding::raw, Encoding::typed, Encoding::compact}) {
    threads.emplace_back([&tensors, encoding] {
      for (const SharedTensor& tensor : tensors) {
        const Parts parts = encode_parts(tensor, {.encoding = encoding}).value();
        EXPECT_EQ(outcome(decode(parts)), identity(tensor));
      }
    });
  }
}

}  // namespace
}  // namespace tensorwire::test
