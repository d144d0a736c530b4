#include <sys/resource.h>

#include "message/graphs.h"
#include "tensorwire/eager.pb.h"

namespace tensorwire::test {
namespace {

constexpr bool sanitized =
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    true;
#elif defined(__has_feature)
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
    false;
#endif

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
    if (sanitized) GTEST_SKIP() << "a sanitizer's shadow memory does not fit under the cap";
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

}  // namespace
}  // namespace tensorwire::test
