#include <cmath>
#include <limits>
#include <numeric>

#include "codec/elements/cast.h"
#include "codec/elements/conversion/minifloat.h"
#include "support/assertions.h"
#include "support/random_tensor.h"
#include "support/slices.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

float widened(DType dtype, std::uint8_t bits) {
  const TensorView one = TensorView::of(dtype, Shape{}, std::as_bytes(std::span(&bits, 1))).value();
  const Tensor converted = convert(one, DType::float32).value();
  return elements<float>(converted)[0];
}

TEST(Convert, FusedIntoDecodeOrEncodeEqualsConvertingApart) {
  std::mt19937_64 random(4);
  int converted = 0;
  for (const Dialect dialect : {Dialect::tensorflow, Dialect::onnx}) {
    for (const DType from : dtypes_of(dialect)) {
      const Tensor tensor = random_tensor(from, Shape{from == DType::string ? 9 : 8200}, random);
      for (const Encoding encoding : {Encoding::raw, Encoding::typed, Encoding::compact}) {
        const std::string wire = encode(tensor, {dialect, encoding}).value();
        const Sliced sliced = Sliced::every(wire, 1001);
        for (const DType to : dtypes_of(dialect)) {
          SCOPED_TRACE(std::string(to_string(from)) + " to " + std::string(to_string(to)));
          // Decoding never makes integers of floats, whatever the mode.
          const bool exists = detail::codec::Cast::exists(from, to);
          const auto mode = static_cast<OutOfRange>(exists ? random() % 3 : 0);
          const auto apart = convert(tensor, to, mode);
          const auto decoded =
              decode(sliced.slices(), {.dialect = dialect, .convert_to = to, .out_of_range = mode});
          const auto encoded = encode(
              tensor,
              {.dialect = dialect, .encoding = encoding, .convert_to = to, .out_of_range = mode});
          if (apart) {
            ++converted;
            ASSERT_EQ(outcome(decoded), identity(*apart));
            ASSERT_EQ(encoded.value(), encode(*apart, {dialect, encoding}).value());
          } else {
            ASSERT_TRUE(refused(decoded, apart.error().code, apart.error().message));
            ASSERT_TRUE(refused(encoded, apart.error().code, apart.error().message));
          }
        }
      }
    }
  }
  EXPECT_GT(converted, 600);
}

TEST(Convert, IntegersFitExactlyUpToEachEndOfTheirRange) {
  struct Ends {
    DType dtype;
    std::int64_t low, high;
  };
  using enum DType;
  for (const auto [dtype, low, high] :
       {Ends{int2, -2, 1}, Ends{uint2, 0, 3}, Ends{int4, -8, 7}, Ends{uint4, 0, 15},
        Ends{int8, -128, 127}, Ends{quint8, 0, 255}, Ends{int16, -32768, 32767},
        Ends{uint16, 0, 65535}, Ends{qint32, INT32_MIN, INT32_MAX}, Ends{uint32, 0, UINT32_MAX}}) {
    SCOPED_TRACE(to_string(dtype));
    const auto narrowed = [to = dtype](const std::vector<std::int64_t>& values) {
      return convert(TensorView::of(values, Shape{2}).value(), to);
    };
    const Tensor back = convert(narrowed({low, high}).value(), int64).value();
    EXPECT_EQ(elements<std::int64_t>(back), (std::vector{low, high}));
    EXPECT_TRUE(refused(narrowed({0, high + 1}), ErrorCode::lossy,
                        "found " + std::to_string(high + 1) + " at element 1"));
    EXPECT_TRUE(refused(narrowed({low - 1, 0}), ErrorCode::lossy, "at element 0"));
  }
}

TEST(Convert, AChangeOfSignNeverWraps) {
  const std::vector<std::uint64_t> huge = {INT64_MAX, std::uint64_t{1} << 63};
  const std::vector<std::int8_t> negative = {127, -1};
  EXPECT_TRUE(refused(convert(TensorView::of(huge, Shape{2}).value(), DType::int64),
                      ErrorCode::lossy, "9223372036854775808 at element 1"));
  for (const DType to : {DType::uint8, DType::uint64}) {
    EXPECT_TRUE(refused(convert(TensorView::of(negative, Shape{2}).value(), to), ErrorCode::lossy,
                        "-1 at element 1"));
  }
}

TEST(Convert, SmallFloatsHaveTheirPublishedValues) {
  using enum DType;
  EXPECT_EQ(widened(float8_e4m3fn, 0x7e), 448);
  EXPECT_EQ(widened(float8_e4m3fn, 0x81), -0x1p-9F);
  EXPECT_EQ(widened(float8_e4m3fnuz, 0x7f), 240);
  EXPECT_EQ(widened(float8_e4m3b11fnuz, 0xff), -30);
  EXPECT_EQ(widened(float8_e5m2fnuz, 0x7f), 57344);
  EXPECT_EQ(widened(float8_e5m2fnuz, 0x01), 0x1p-17F);
  EXPECT_EQ(widened(float8_e8m0fnu, 0x00), 0x1p-127F);
  EXPECT_EQ(widened(float8_e8m0fnu, 0x80), 2);
  EXPECT_EQ(widened(float4_e2m1fn, 0x0f), -6);
  EXPECT_EQ(widened(float4_e2m1fn, 0x01), 0.5F);
  EXPECT_TRUE(std::isnan(widened(float8_e4m3fn, 0xff)));
  EXPECT_TRUE(std::isnan(widened(float8_e4m3fnuz, 0x80)));
  EXPECT_TRUE(std::isnan(widened(float8_e8m0fnu, 0xff)));
}

TEST(Convert, EverySmallFloatWidensExactly) {
  std::vector<std::uint8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  using enum DType;
  for (const DType from : {float8_e5m2, float8_e4m3fn, float8_e4m3fnuz, float8_e4m3b11fnuz,
                           float8_e5m2fnuz, float8_e8m0fnu, float4_e2m1fn}) {
    const TensorView all = TensorView::of(from, {256}, std::as_bytes(std::span(bytes))).value();
    const TensorView table =
        TensorView::of(float32, {256},
                       std::as_bytes(std::span(detail::codec::minifloat_values(from))))
            .value();
    for (const DType to : {float16, bfloat16, float32, float64}) {
      EXPECT_EQ(outcome(convert(all, to, OutOfRange::round)),
                outcome(convert(table, to, OutOfRange::round)))
          << to_string(from) << " to " << to_string(to);
    }
  }
}

TEST(Convert, Float8E5m2IsTheTopByteOfAHalf) {
  for (unsigned bits = 0; bits < 256; ++bits) {
    const float half = std::bit_cast<float16>(static_cast<std::uint16_t>(bits << 8));
    const float value = widened(DType::float8_e5m2, static_cast<std::uint8_t>(bits));
    EXPECT_TRUE(std::isnan(half) ? std::isnan(value) : value == half) << bits;
    EXPECT_EQ(std::signbit(value), std::signbit(half)) << bits;
  }
}

TEST(Convert, HalfTypesRoundToNearestEven) {
  EXPECT_EQ(float16(2049.0F).bits, 0x6800);
  EXPECT_EQ(float16(2051.0F).bits, 0x6802);
  EXPECT_EQ(static_cast<float>(bfloat16(257.0F)), 256);
  EXPECT_EQ(static_cast<float>(bfloat16(259.0F)), 260);
}

TEST(Convert, IntegersAreRoundedOnce) {
  const auto as_double = [](auto value, DType by_way_of) {
    const Tensor rounded =
        convert(*TensorView::of(std::span(&value, 1), {1}), by_way_of, OutOfRange::round).value();
    const Tensor wide = convert(rounded, DType::float64).value();
    return elements<double>(wide)[0];
  };
  // Each lies just past a tie, by less than a float32 or a float64 can hold.
  constexpr std::int64_t past_a_tie = (std::int64_t{257} << 54) + 1;
  EXPECT_EQ(as_double(past_a_tie, DType::bfloat16), 0x1.02p62);
  EXPECT_EQ(as_double(-past_a_tie, DType::bfloat16), -0x1.02p62);
  EXPECT_EQ(as_double(past_a_tie - 1, DType::bfloat16), 0x1p62);
  EXPECT_EQ(as_double(1 - past_a_tie, DType::bfloat16), -0x1p62);
  EXPECT_EQ(as_double(std::uint64_t{past_a_tie} * 2, DType::bfloat16), 0x1.02p63);
  EXPECT_EQ(as_double((257 << 22) + 1, DType::bfloat16), 0x1.02p30);
  EXPECT_EQ(as_double(UINT64_MAX, DType::bfloat16), 0x1p64);
  EXPECT_EQ(as_double(INT64_MIN, DType::float16), -INFINITY);
  EXPECT_EQ(as_double(std::int16_t{2051}, DType::float16), 2052);
  EXPECT_EQ(as_double((std::int64_t{1} << 53) + 3, DType::float64), 0x1p53 + 4);
}

TEST(Convert, BoolsBecomeZeroAndOneOfAnyNumber) {
  const bool values[] = {true, false};
  const TensorView bools = TensorView::of(values, {2}).value();
  using enum DType;
  for (const DType dtype : {float16, bfloat16, float32, float64, int8, uint4, int2, uint64, qint32,
                            float8_e4m3fn, float8_e5m2fnuz, float4_e2m1fn}) {
    const Tensor wide = convert(convert(bools, dtype).value(), float64).value();
    EXPECT_EQ(elements<double>(wide), (std::vector{1.0, 0.0})) << to_string(dtype);
  }
  const Tensor complex = convert(bools, complex128).value();
  EXPECT_EQ(elements<std::complex<double>>(complex), (std::vector<std::complex<double>>{1, 0}));
  EXPECT_TRUE(refused(convert(bools, string), ErrorCode::unsupported));
}

TEST(Convert, PackPutsTheFirstElementInTheLowBits) {
  const std::vector<std::int8_t> values = {1, -2, 0, -1, 1};
  const auto packed = [&](DType dtype) {
    return pack(TensorView::of(dtype, {5}, std::as_bytes(std::span(values))).value());
  };
  const Tensor fours = packed(DType::int4).value();
  const Tensor twos = packed(DType::int2).value();
  EXPECT_EQ(elements<std::uint8_t>(fours), (std::vector<std::uint8_t>{0xe1, 0xf0, 0x01}));
  EXPECT_EQ(elements<std::uint8_t>(twos), (std::vector<std::uint8_t>{0xc9, 0x01}));
  EXPECT_TRUE(refused(packed(DType::uint4), ErrorCode::invalid_tensor, "at element 1"));
  EXPECT_TRUE(refused(packed(DType::int8), ErrorCode::unsupported));
}

TEST(Convert, NamesAPairThatHasNoConversion) {
  EXPECT_TRUE(refused(decode(tf_floats({1}), {.convert_to = DType::int32}), ErrorCode::unsupported,
                      "from float32 to int32"));
}

}  // namespace
}  // namespace tensorwire::test
