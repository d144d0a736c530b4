#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "tensorwire/tensorwire.h"

namespace tensorwire::test {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

Tensor bytes_tensor(std::size_t size) { return Tensor::allocate(DType::uint8, {size}).value(); }

bool is_still_mapped(const std::byte* page) {
  return msync(const_cast<std::byte*>(page), 1, MS_ASYNC) == 0;
}

class LargeBlocks : public testing::Test {
  // Releasing this much at once makes the library forget what earlier tests taught it.
  void SetUp() override { bytes_tensor(65 * mebibyte); }
};

TEST_F(LargeBlocks, AreReusedInALoopAndStillStartAsZeros) {
  const std::byte* last = nullptr;
  for (int round = 0; round < 5; ++round) {
    if (round >= 2) {
      EXPECT_TRUE(is_still_mapped(last));
    }
    Tensor tensor = bytes_tensor(3 * mebibyte);
    if (round >= 2) {
      EXPECT_EQ(tensor.bytes().data(), last);
    }
    EXPECT_EQ(tensor.bytes().back(), std::byte{0});
    tensor.bytes().back() = std::byte{1};
    last = tensor.bytes().data();
  }
}

TEST_F(LargeBlocks, AllGoBackToTheSystemWhenAModelIsDropped) {
  for (int round = 0; round < 2; ++round) {
    std::vector<Tensor> model;
    std::vector<const std::byte*> starts;
    while (model.size() < 20) {
      starts.push_back(model.emplace_back(bytes_tensor(5 * mebibyte)).bytes().data());
    }
    EXPECT_EQ(starts[19], starts[18] + 5 * mebibyte) << "neighbours share a huge page";
    model.clear();
    EXPECT_EQ(std::ranges::count_if(starts, is_still_mapped), 0);
  }
}

TEST_F(LargeBlocks, NeverOverlapAmongThreads) {
  const auto churn = [](unsigned char mark) {
    std::minstd_rand random(mark);
    std::vector<Tensor> held(3);
    for (int round = 0; round < 40; ++round) {
      Tensor& tensor = held[random() % held.size()];
      const auto each_mark = [&](auto use) {
        for (std::size_t i = 0; i < tensor.bytes().size(); i += mebibyte) use(tensor.bytes()[i]);
        if (!tensor.bytes().empty()) use(tensor.bytes().back());
      };
      each_mark([&](std::byte byte) { EXPECT_EQ(byte, std::byte{mark}); });
      tensor = bytes_tensor(2 * mebibyte + random() % (2 * mebibyte) / 2 * 2);
      each_mark(
          [&](std::byte& byte) { EXPECT_EQ(std::exchange(byte, std::byte{mark}), std::byte{0}); });
    }
  };
  std::thread other(churn, 1);
  churn(2);
  other.join();
}

}  // namespace
}  // namespace tensorwire::test
