#include <random>

#include "support/assertions.h"
#include "support/guarded_buffer.h"
#include "support/slices.h"
#include "support/wire.h"

namespace tensorwire::test {
namespace {

template <class T>
void expect_packed_round_trips() {
  std::mt19937_64 random(sizeof(T));
  for (const std::size_t count : {0, 1, 7, 64, 65, 1000, 9000, 20000}) {
    SCOPED_TRACE(std::string(to_string(dtype_of<T>)) + " " + std::to_string(count));
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(random() >> random() % 64);
    const std::string expected = varints({values.begin(), values.end()});

    ASSERT_EQ(packed_size(values), expected.size());
    const GuardedBuffer wire(expected.size());
    ASSERT_EQ(encode_packed(values, wire.bytes()).value(), expected.size());
    ASSERT_TRUE(std::ranges::equal(wire.bytes(), detail::bytes_of(expected)));

    const Sliced sliced = Sliced::randomly(expected, random);
    values.resize(count + 300, 77);
    for (const Input& input : {Input(wire.bytes()), Input(sliced.slices())}) {
      std::vector<T> found(count + 300, 77);
      EXPECT_EQ(count_packed(input).value(), count);
      EXPECT_EQ(decode_packed(input, found).value(), count);
      EXPECT_TRUE(found == values);
    }
  }
}

TEST(Packed, RoundTripsAndTouchesNothingPastItsValues) {
  expect_packed_round_trips<std::int8_t>();
  expect_packed_round_trips<std::uint16_t>();
  expect_packed_round_trips<std::int32_t>();
  expect_packed_round_trips<std::uint32_t>();
  expect_packed_round_trips<std::int64_t>();
  expect_packed_round_trips<std::uint64_t>();
}

TEST(Packed, RefusesToDropBitsAndMakesBoolsAsProtobufDoes) {
  const std::string payload = varints({0, 256, -1, std::int64_t{1} << 32});
  std::array<std::int32_t, 4> narrow{};
  EXPECT_TRUE(refused(decode_packed(payload, narrow), ErrorCode::lossy, "4294967296"));
  ASSERT_TRUE(succeeded(decode_packed(varints({0, 256, -1, 0xfffffffe}), narrow)));
  EXPECT_EQ(narrow, (std::array{0, 256, -1, -2}));
  std::array<bool, 4> bools{};
  ASSERT_TRUE(succeeded(decode_packed(payload, bools)));
  EXPECT_EQ(bools, (std::array{false, true, true, true}));
}

TEST(Packed, SaysHowMuchRoomItNeeds) {
  for (const std::size_t count : {3, 30000}) {
    std::vector<std::int64_t> values(count - 1);
    EXPECT_TRUE(refused(decode_packed(std::string(count, '\1'), values),
                        ErrorCode::buffer_too_small, "room for " + std::to_string(count)));
  }
  std::string out = "ab";
  EXPECT_TRUE(
      refused(encode_packed(std::array{1, 300}, out), ErrorCode::buffer_too_small, "room for 3"));
  EXPECT_EQ(out, "ab");
}

TEST(Packed, RefusesACutOrOverlongVarintWhereverItIs) {
  std::vector<std::int64_t> values(30000);
  for (const std::size_t before : {0, 100, 4090, 15895, 15904, 19999}) {
    const std::string start(before, '\1');
    const std::string overlong =
        start + std::string(10, '\x80') + std::string(20000 - before, '\1');
    for (const std::string& payload : {start + '\x80', overlong}) {
      for (const auto& result : {count_packed(payload), decode_packed(payload, values)}) {
        ASSERT_TRUE(refused(result, ErrorCode::malformed, "varint"));
        EXPECT_EQ(result.error().offset, before);
      }
    }
  }
}

}  // namespace
}  // namespace tensorwire::test
