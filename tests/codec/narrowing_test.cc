#include <cmath>
#include <limits>

#include "codec/elements/stored_array.h"
#include "codec/wire/reader_source.h"
#include "support/assertions.h"
#include "support/random_tensor.h"
#include "support/slices.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

template <class T>
Result<Tensor> narrowed(const std::vector<T>& values, DType to,
                        OutOfRange mode = OutOfRange::error) {
  const TensorView view = TensorView::of(values, Shape{values.size()}).value();
  auto apart = convert(view, to, mode);
  const auto as_text = [](const Result<Tensor>& result) {
    return result ? identity(*result) : result.error().message;
  };
  for (const Encoding encoding : {Encoding::raw, Encoding::typed, Encoding::compact}) {
    const std::string wire = encode(view, {.encoding = encoding}).value();
    const Sliced sliced = Sliced::every(wire, 777);
    EXPECT_EQ(as_text(decode(sliced.slices(), {.convert_to = to, .out_of_range = mode})),
              as_text(apart));
    const auto encoded =
        encode(view, {.encoding = encoding, .convert_to = to, .out_of_range = mode});
    EXPECT_EQ(encoded ? as_text(decode(*encoded)) : encoded.error().message, as_text(apart));
  }
  if (to != DType::bfloat16) {
    const auto file = encode_npy(view, {.convert_to = to, .out_of_range = mode});
    EXPECT_EQ(file ? as_text(decode_npy(*file)) : file.error().message, as_text(apart));
  }
  if (!apart) {
    EXPECT_EQ(apart.error().option, Option::out_of_range);
  }
  return apart;
}

template <class T>
std::vector<double> narrowed_values(const std::vector<T>& values, DType to, OutOfRange mode) {
  const Tensor wide = convert(narrowed(values, to, mode).value(), DType::float64).value();
  return elements<double>(wide);
}

using Doubles = std::vector<double>;
constexpr double infinite = std::numeric_limits<double>::infinity();

TEST(Narrowing, AFiniteValueNeverBecomesInfiniteUnasked) {
  const std::vector<float> values = {1, -1e9F, 65519, INFINITY};
  EXPECT_TRUE(refused(narrowed(values, DType::float16), ErrorCode::lossy, "-1e+09 at element 1"));
  EXPECT_EQ(narrowed_values(values, DType::float16, OutOfRange::clamp),
            (Doubles{1, -65504, 65504, infinite}));
  EXPECT_EQ(narrowed_values(values, DType::float16, OutOfRange::round),
            (Doubles{1, -infinite, 65504, infinite}));
  EXPECT_TRUE(narrowed<float>({65519.99F, -INFINITY, NAN}, DType::float16));
  EXPECT_FALSE(narrowed<float>({65520}, DType::float16));
  EXPECT_FALSE(narrowed<float>({std::numeric_limits<float>::max()}, DType::bfloat16));
  EXPECT_EQ(narrowed_values<double>({1e300}, DType::float32, OutOfRange::clamp),
            Doubles{std::numeric_limits<float>::max()});
  EXPECT_EQ(static_cast<float>(float16(1e9F)), INFINITY);
}

TEST(Narrowing, ATensorNeverBecomesAllZerosUnasked) {
  const std::vector<float> tiny = {0, 1e-12F, -1e-12F};
  EXPECT_TRUE(refused(narrowed(tiny, DType::float16), ErrorCode::lossy, "1e-12 at element 1"));
  EXPECT_EQ(narrowed_values(tiny, DType::float16, OutOfRange::clamp),
            (Doubles{0, 0x1p-24, -0x1p-24}));
  EXPECT_EQ(narrowed_values(tiny, DType::float16, OutOfRange::round), (Doubles{0, 0, 0}));
  EXPECT_TRUE(narrowed<float>({0, -0.0F}, DType::float16));
  EXPECT_FALSE(narrowed<double>({1e-60}, DType::float32));
}

TEST(Narrowing, OneValueThatSurvivesAnywhereMakesUnderflowOrdinaryRounding) {
  for (const std::size_t place : {0U, 17U, 9000U, 29999U}) {
    std::vector<float> values(30000, 1e-12F);
    values[place] = 1;
    Doubles expected(values.size());
    expected[place] = 1;
    EXPECT_EQ(narrowed_values(values, DType::float16, OutOfRange::error), expected);
    EXPECT_EQ(narrowed_values(values, DType::float16, OutOfRange::clamp), expected);
  }
}

TEST(Narrowing, UnderflowIsJudgedOnceOverAllParts) {
  namespace codec = detail::codec;
  for (const OutOfRange mode : {OutOfRange::error, OutOfRange::clamp}) {
    for (const float last : {0.0F, 1.0F}) {
      const std::vector<float> values = {0, 0, 1e-12F, 1e-12F, 0, last};
      const Bytes bytes = std::as_bytes(std::span(values));
      codec::Reader reader;
      ASSERT_TRUE(reader.open({&bytes, 1}));
      const codec::ReaderSource source(reader);
      const codec::StoredArray array{{DType::float32}, {3, 2}, &source};
      std::vector<std::uint16_t> out(6);
      const codec::Placement by_columns(std::as_writable_bytes(std::span(out)).data(), {3, 2},
                                        {1, 3});
      codec::Underflow all;
      for (const std::size_t first : {4U, 0U, 2U}) {
        codec::Underflow part;
        ASSERT_TRUE(array.read_part({DType::float16, mode}, by_columns, first, 2, nullptr, &part));
        all.join(std::move(part));
      }
      if (mode == OutOfRange::error && last == 0) {
        EXPECT_TRUE(refused(all.settle(), ErrorCode::lossy, "at element 2"));
        continue;
      }
      ASSERT_TRUE(all.settle());
      using Words = std::vector<std::uint16_t>;
      EXPECT_EQ(out, last == 0 ? (Words{0, 1, 0, 0, 1, 0}) : (Words{0, 0, 0, 0, 0, 0x3c00}));
    }
  }
}

TEST(Narrowing, AnIntegerThatDoesNotFitIsOnlyClamped) {
  const std::vector<std::int32_t> values = {5, 300, -4};
  EXPECT_TRUE(refused(narrowed(values, DType::uint8), ErrorCode::lossy, "300 at element 1"));
  EXPECT_FALSE(narrowed(values, DType::uint8, OutOfRange::round));
  EXPECT_EQ(narrowed_values(values, DType::uint8, OutOfRange::clamp), (Doubles{5, 255, 0}));
  EXPECT_EQ(narrowed_values(values, DType::int8, OutOfRange::clamp), (Doubles{5, 127, -4}));
}

TEST(Narrowing, AnIdIsNeverRoundedUnasked) {
  const std::vector<std::int64_t> ids = {2048, 50257};
  EXPECT_TRUE(refused(narrowed(ids, DType::float16), ErrorCode::lossy, "50257 at element 1"));
  for (const OutOfRange mode : {OutOfRange::clamp, OutOfRange::round}) {
    EXPECT_EQ(narrowed_values(ids, DType::float16, mode), (Doubles{2048, 50272}));
  }
  EXPECT_FALSE(narrowed<std::int32_t>({16777217}, DType::float32));
  EXPECT_FALSE(narrowed<std::uint64_t>({UINT64_MAX}, DType::float64));
  EXPECT_TRUE(narrowed<std::int64_t>({INT64_MIN, std::int64_t{3} << 60}, DType::bfloat16));
  EXPECT_FALSE(narrowed<std::int32_t>({65536}, DType::float16));
  EXPECT_EQ(narrowed_values<std::int32_t>({-65536}, DType::float16, OutOfRange::clamp),
            Doubles{-65504});
}

TEST(Narrowing, FloatsBecomeIntegersOnlyWhenAsked) {
  using enum DType;
  std::vector<float> values(40, 2.5F);
  values[0] = -0.4F;
  values[1] = 3.5F;
  const auto rounded = [&](DType from, DType to, OutOfRange mode) -> Result<Tensor> {
    const Tensor floats =
        convert(TensorView::of(values, Shape{values.size()}).value(), from).value();
    const auto integers = convert(floats, to, mode);
    return integers ? convert(*integers, float64, OutOfRange::round) : integers.error();
  };
  for (const DType from : {float16, float32, float64}) {
    for (const auto& [to, high] :
         {std::pair(uint8, 255.0), {int4, 7}, {uint32, 0x1p32 - 1}, {int64, 0x1p63}}) {
      values[30] = 1;
      EXPECT_TRUE(refused(rounded(from, to, OutOfRange::error), ErrorCode::unsupported));
      const Tensor nearest = rounded(from, to, OutOfRange::round).value();
      Doubles expected(values.size(), 2);
      expected[0] = 0;
      expected[1] = 4;
      expected[30] = 1;
      EXPECT_EQ(elements<double>(nearest), expected);
      values[30] = INFINITY;
      EXPECT_TRUE(
          refused(rounded(from, to, OutOfRange::round), ErrorCode::lossy, "inf at element 30"));
      const Tensor clamped = rounded(from, to, OutOfRange::clamp).value();
      EXPECT_EQ(elements<double>(clamped)[30], high);
      values[30] = NAN;
      EXPECT_TRUE(
          refused(rounded(from, to, OutOfRange::clamp), ErrorCode::lossy, "nan at element 30"));
    }
  }
}

TEST(Narrowing, ScalesThatFloat16LacksAreRefused) {
  for (const std::uint8_t scale : {std::uint8_t{0}, std::uint8_t{200}}) {
    const TensorView one =
        TensorView::of(DType::float8_e8m0fnu, {1}, std::as_bytes(std::span(&scale, 1))).value();
    EXPECT_TRUE(refused(convert(one, DType::float16), ErrorCode::lossy));
    const Tensor clamped = convert(one, DType::float16, OutOfRange::clamp).value();
    EXPECT_EQ(elements<float16>(clamped)[0].bits, scale == 0 ? 1 : 0x7bff);
  }
}

// A typed tensor of `dtype` whose values are zeros, but for the last, which is `value`.
std::string ending_in(Dialect dialect, DType dtype, std::size_t count, std::int64_t value) {
  const Tensor zeros = Tensor::allocate(dtype, {count}).value();
  std::string wire = encode(zeros, {dialect, Encoding::typed}).value();
  const std::size_t units =
      dialect == Dialect::onnx && dtype == DType::int4 ? (count + 1) / 2 : count;
  wire.resize(wire.size() - units - varint(units).size());
  const std::string values =
      std::string(units - 1, '\0') + varint(static_cast<std::uint64_t>(value));
  return wire + varint(values.size()) + values;
}

TEST(Narrowing, ATypedValueMustFitItsElementAsSignedOrAsUnsigned) {
  using enum DType;
  struct Case {
    Dialect dialect;
    DType dtype;
    int bits;
  };
  for (const auto [dialect, dtype, bits] :
       {Case{Dialect::tensorflow, uint8, 8}, Case{Dialect::hydrosphere, qint16, 16},
        Case{Dialect::tensorflow, float16, 16}, Case{Dialect::tensorflow, int4, 4},
        Case{Dialect::onnx, int4, 8}, Case{Dialect::onnx, float8_e5m2, 8},
        Case{Dialect::onnx, int8, 8}, Case{Dialect::onnx, uint32, 32}}) {
    const std::int64_t range = std::int64_t{1} << bits;
    for (const std::size_t count : {1U, 20U, 20000U}) {
      for (const std::int64_t value : {-range / 2 - 1, -range / 2, range - 1, range}) {
        SCOPED_TRACE(std::string(to_string(dtype)) + " " + std::to_string(value));
        const std::string wire = ending_in(dialect, dtype, count, value);
        const Sliced cut = Sliced::every(wire, wire.size() - 1);
        Tensor reused = decode(wire, {.dialect = dialect, .lenient = true}).value();
        const bool fits = value >= -range / 2 && value < range;
        EXPECT_EQ(static_cast<bool>(decode(cut.slices(), {dialect})), fits);
        const auto result = decode_into(wire, reused, {dialect});
        ASSERT_EQ(static_cast<bool>(result), fits);
        if (fits) continue;
        EXPECT_TRUE(refused(result, ErrorCode::lossy, "found " + std::to_string(value)));
        EXPECT_EQ(result.error().option, Option::lenient);
      }
    }
  }
}

TEST(Narrowing, APackedValueMustFitToo) {
  std::vector<std::uint8_t> bytes(3);
  EXPECT_TRUE(
      refused(decode_packed(varint(1) + varint(300), bytes), ErrorCode::lossy, "300 at element 1"));
  EXPECT_EQ(decode_packed(varint(255) + varint(~0ULL), bytes).value(), 2U);
  std::vector<std::int32_t> words(1);
  EXPECT_TRUE(refused(decode_packed(varint(1ULL << 32), words), ErrorCode::lossy));
}

}  // namespace
}  // namespace tensorwire::test
