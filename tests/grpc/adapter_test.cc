#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "grpc/calls.h"
#include "tensorwire/eager.pb.h"

namespace tensorwire::test {
namespace {

using proto::eager::QueueResponse;

std::vector<grpc::Slice> slices_of(const grpc::ByteBuffer& buffer) {
  std::vector<grpc::Slice> slices;
  EXPECT_TRUE(buffer.Dump(&slices).ok());
  return slices;
}

grpc::ByteBuffer buffer_of(const SharedTensor& tensor) {
  TensorSet tensors;
  tensors.set("tensor[0]", tensor);
  return to_byte_buffer(QueueResponse(), tensors).value();
}

TEST(Adapter, WritesTheBytesThatSerializeWrites) {
  QueueResponse rest;
  rest.add_device("cpu");
  TensorSet tensors;
  tensors.set("tensor[0]", counting<float>({100'000}));
  tensors.set("tensor[1]", counting<std::int64_t>({3}));

  std::string wire;
  for (const grpc::Slice& slice : slices_of(to_byte_buffer(rest, tensors).value())) {
    wire.append(slice.begin(), slice.end());
  }
  EXPECT_TRUE(wire == serialize(rest, tensors).value());
}

TEST(Adapter, ALargePayloadIsNotCopiedAndLivesAsLongAsItsSlice) {
  SharedTensor tensor = counting<float>({100'000});
  const std::weak_ptr<const void> owner = tensor.owner();
  const void* payload = tensor.bytes().data();
  auto slices = slices_of(buffer_of(tensor));
  tensor = {};

  std::erase_if(slices, [&](const grpc::Slice& slice) { return slice.begin() != payload; });
  ASSERT_EQ(slices.size(), 1U);
  EXPECT_FALSE(owner.expired());
  slices.clear();
  EXPECT_TRUE(owner.expired());
}

TEST(Adapter, ASmallPayloadIsCopied) {
  const SharedTensor tensor = counting<float>({16});
  const grpc::ByteBuffer buffer = buffer_of(tensor);
  EXPECT_EQ(tensor.owner().use_count(), 1);
}

TEST(Adapter, APayloadWithNoOwnerIsCopied) {
  std::vector<float> values(100'000, 1.0F);
  const grpc::ByteBuffer buffer = buffer_of({TensorView::of(values, {100'000}).value(), nullptr});
  std::ranges::fill(values, 2.0F);

  QueueResponse rest;
  TensorSet received;
  from_byte_buffer(buffer, rest, received).value();
  EXPECT_EQ(received.find("tensor[0]")->values<float>().value().back(), 1.0F);
}

TEST(Adapter, ReadsSlicesOfAnySizeIntoTheSameAlignedMemory) {
  const SharedTensor ids = counting<std::int64_t>({500}, -250);
  TensorSet sent;
  sent.set("tensor[0]", ids);
  const std::string wire = serialize(QueueResponse(), sent, {.encoding = Encoding::typed}).value();

  QueueResponse rest;
  TensorSet received;
  const void* memory = nullptr;
  for (const std::size_t step : {1U, 3U, 64U, 1000U}) {
    std::vector<grpc::Slice> slices;
    for (std::size_t at = 0; at < wire.size(); at += step) {
      slices.emplace_back(wire.substr(at, step));
    }
    from_byte_buffer(grpc::ByteBuffer(slices.data(), slices.size()), rest, received).value();
    ASSERT_TRUE(same_tensor(received.find("tensor[0]"), ids));
    const void* data = received.find("tensor[0]")->bytes().data();
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data) % Tensor::alignment, 0U);
    if (memory == nullptr) memory = data;
    EXPECT_EQ(data, memory);
  }
}

long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

/// Receives 8 MiB ten times, in blocks from malloc as gRPC does, and counts the later ones' faults.
long faults_once_warm() {
  TensorSet sent;
  sent.set("tensor[0]", counting<float>({2 << 20}));
  const Parts wire = serialize_parts(QueueResponse(), sent).value();
  QueueResponse rest;
  TensorSet received;
  long before = 0;
  for (int message = 0; message < 10; ++message) {
    if (message == 2) before = page_faults();
    std::vector<grpc::Slice> slices;
    constexpr std::size_t block = 64 << 10;
    for (const Bytes part : wire) {
      for (std::size_t at = 0; at < part.size(); at += block) {
        slices.emplace_back(part.data() + at, std::min(block, part.size() - at));
      }
    }
    from_byte_buffer(grpc::ByteBuffer(slices.data(), slices.size()), rest, received).value();
  }
  return page_faults() - before;
}

TEST(Adapter, TheSlicesOfOneMessageLeaveTheirPagesToTheNext) {
  if (mallinfo2().arena == 0) GTEST_SKIP() << "malloc is not glibc's";
  // In a new process, because whatever large block another test has freed would have this effect.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto check = [] {
    const long faults = faults_once_warm();
    std::cerr << faults << " page faults\n";
    std::_Exit(faults < 1000 ? 0 : 1);  // each message has 2,048 pages
  };
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}

TEST(Adapter, ABufferThatWasNeverFilledIsAnError) {
  QueueResponse rest;
  TensorSet received;
  received.set("tensor[0]", counting<float>({1}));
  const auto read = from_byte_buffer(grpc::ByteBuffer(), rest, received);
  ASSERT_FALSE(read);
  EXPECT_EQ(read.error().code, ErrorCode::malformed);
  EXPECT_TRUE(received.empty());
}

TEST(Adapter, StatusSaysWhoseFaultAnErrorIs) {
  QueueResponse rest;
  TensorSet received;
  const grpc::Slice cut_off("\x12\x05");
  const auto read = from_byte_buffer(grpc::ByteBuffer(&cut_off, 1), rest, received);
  EXPECT_TRUE(is(to_status(read.error()), grpc::INVALID_ARGUMENT, "expected 5 bytes"));
  EXPECT_EQ(to_status({ErrorCode::invalid_tensor, 0, "why"}).error_message(), "internal error");
}

}  // namespace
}  // namespace tensorwire::test
