#include <sys/resource.h>

#include "message/graphs.h"
#include "support/memory_cap.h"
#include "tensorwire/eager.pb.h"
#include "tensorwire/inference.pb.h"
#include "tensorwire/serving.pb.h"

namespace tensorwire::test {
namespace {

// Whether `call` is refused with this code in a process that cannot map more than 1 GiB.
template <class Call>
void expect_refused_under_cap(ErrorCode code, Call call) {
  const auto run = [&] {
    const rlimit cap{1 << 30, 1 << 30};
    std::_Exit(setrlimit(RLIMIT_AS, &cap) == 0 && refused(call(), code) ? 0 : 1);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

// Death tests run first, before other tests have made the process large or started threads.
class AddressSpaceDeathTest : public testing::Test {
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << no_room_for_sanitizers;
  }
};

std::string repeated(const std::string& bytes, std::size_t times) {
  std::string all;
  while (times-- > 0) all += bytes;
  return all;
}

TEST_F(AddressSpaceDeathTest, InputPastALimitIsRefusedBeforeMemoryIsTaken) {
  for (const int dtype : {1, 7, 9}) {
    expect_refused_under_cap(ErrorCode::limit_exceeded,
                             [&] { return decode(tf_header(dtype, {1 << 15, 1 << 15})); });
  }
  proto::eager::QueueResponse rest;
  expect_refused_under_cap(ErrorCode::limit_exceeded, [&] {
    return parse(repeated(bytes_field(2, tf_header(1, {1 << 20})), 1'000'000), rest);
  });
  expect_refused_under_cap(ErrorCode::limit_exceeded, [&] {
    return parse(repeated(bytes_field(2, number_field(1, 1)), 10'000'000), rest,
                 {.limits = {.max_tensors = 1000}});
  });
}

TEST_F(AddressSpaceDeathTest, SizesThatTheWireDoesNotBearOutTakeNoMemory) {
  expect_refused_under_cap(ErrorCode::invalid_tensor,
                           [] { return decode(tf_header(1, {1 << 29}) + bytes_field(4, "1234")); });
  expect_refused_under_cap(ErrorCode::malformed, [] {
    return decode(tf_header(4, {1}) + tag(4, 2) + varint(INT32_MAX));
  });
}

TEST_F(AddressSpaceDeathTest, MemoryThatTheLimitsAllowButTheSystemRefusesIsAnError) {
  const DecodeOptions unlimited{.limits = {.max_fill_bytes = SIZE_MAX}};
  const std::string splat = tf_header(1, {1 << 29});
  proto::GraphDef rest;
  expect_refused_under_cap(ErrorCode::out_of_memory, [&] { return decode(splat, unlimited); });
  expect_refused_under_cap(ErrorCode::out_of_memory,
                           [&] { return parse(const_node("n", splat), rest, unlimited); });
  expect_refused_under_cap(ErrorCode::out_of_memory, [] {
    return encode(Tensor::allocate(DType::uint8, Shape{600 << 20}).value());
  });
}

template <class Proto>
void expect_one_tensor_in_little_memory(const std::string& wire, bool parses = true) {
  expect_within_memory(4 * wire.size(), [&] {
    Proto rest;
    return find_tensors(wire, *Proto::descriptor()).value().size() == 1 &&
           (!parses || parse(wire, rest).value().size() == 1);
  });
}

TEST_F(AddressSpaceDeathTest, WhatProtobufMergesOrDropsTakesUnderFourTimesItsSize) {
  constexpr std::size_t count = 300'000;
  const std::string scalar = tf_header(1, {}) + bytes_field(4, "1234");
  const std::string tensor = bytes_field(8, scalar);
  const auto expect_of_node = [](const std::string& fields, bool parses = true) {
    expect_one_tensor_in_little_memory<proto::GraphDef>(bytes_field(1, fields), parses);
  };
  expect_of_node(map_entry(5, "k", tensor + repeated(bytes_field(8, ""), count)));
  expect_of_node(map_entry(5, "k", tensor + repeated(bytes_field(8, number_field(1, 1)), count)));
  expect_of_node(
      map_entry(5, "k", repeated(bytes_field(8, "") + number_field(3, 1), count) + tensor));
  expect_of_node(bytes_field(5, bytes_field(2, tensor) + repeated(bytes_field(2, ""), count)));

  // The newest protobuf itself takes memory for each map entry that is replaced.
  constexpr bool parses = GOOGLE_PROTOBUF_VERSION < 4022000;
  const std::string kept = map_entry(5, "k", tensor);
  expect_of_node(kept + repeated(bytes_field(5, ""), count), parses);
  expect_of_node(repeated(map_entry(5, "k", bytes_field(8, "")), count) + kept, parses);
  expect_one_tensor_in_little_memory<proto::serving::PredictRequest>(
      repeated(bytes_field(2, ""), count) + map_entry(2, "", scalar), parses);

  const std::string stream = repeated(bytes_field(2, bytes_field(1, "")), count);
  expect_within_memory(4 * stream.size(), [&] {
    return find_tensors(stream, *proto::inference::ModelStreamInferResponse::descriptor())
        .value()
        .empty();
  });
}

TEST_F(AddressSpaceDeathTest, ALongKeyTakesOnlyTheMemoryOfThePathsThatAreGiven) {
  const std::string list = bytes_field(1, repeated(bytes_field(8, number_field(1, 1)), 100));
  const std::string wire = bytes_field(1, map_entry(5, std::string(200'000, 'k'), list));
  expect_within_memory(24'000'000, [&] {
    return find_tensors(wire, *proto::GraphDef::descriptor()).value().size() == 100;
  });
}

// Protobuf takes about half of that.
TEST_F(AddressSpaceDeathTest, ATinyTensorsRoundTripTakesUnder900Bytes) {
  constexpr std::size_t count = 60'000;
  const std::string wire =
      repeated(bytes_field(2, tf_header(1, {}) + bytes_field(4, "1234")), count);
  expect_within_memory(900 * count, [&] {
    proto::eager::QueueResponse rest;
    const TensorSet tensors = parse(wire, rest).value();
    return serialize(rest, tensors).value() == wire;
  });
}

}  // namespace
}  // namespace tensorwire::test
