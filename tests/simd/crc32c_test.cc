#include <string_view>

#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

class CrcKernel : public KernelTest {
 protected:
  /// The checksum of every prefix, a bit at a time as the definition has it.
  static std::vector<std::uint32_t> prefix_checksums(const ByteVector& bytes,
                                                     std::uint32_t polynomial = 0x82f63b78,
                                                     std::uint32_t first = 0) {
    std::vector<std::uint32_t> checksums{first};
    for (const std::byte byte : bytes) {
      std::uint32_t crc = ~checksums.back() ^ static_cast<std::uint32_t>(byte);
      for (int bit = 0; bit < 8; ++bit) crc = (crc & 1) != 0 ? crc >> 1 ^ polynomial : crc >> 1;
      checksums.push_back(~crc);
    }
    return checksums;
  }
};

TEST_P(CrcKernel, GivesThePublishedValues) {
  const auto digits = std::as_bytes(std::span(std::string_view("123456789")));
  EXPECT_EQ(kernels().crc32c(0, digits.data(), digits.size()), 0xe3069283);
  EXPECT_EQ(kernels().crc32c(0, ByteVector(32).data(), 32), 0x8a9136aa);
  EXPECT_EQ(kernels().crc32c(0, ByteVector(32, std::byte{0xff}).data(), 32), 0x62a8ab43U);
  EXPECT_EQ(kernels().crc32c(7, nullptr, 0), 7U);
}

TEST_P(CrcKernel, ExtendsAChecksumByAnyLength) {
  const ByteVector bytes = random_bytes(60000);
  const std::vector<std::uint32_t> expected = prefix_checksums(bytes);
  Placement in(bytes.size());
  // The steps are shorter than any kernel's, so every count of those is met.
  for (std::size_t size = 0; size < 59000; size += size < 600 ? 1 : size < 18000 ? 47 : 4001) {
    const std::size_t start = random() % 100;
    const Guard guard = size % 3 == 0 ? Guard::before : Guard::after;
    const std::byte* piece = in.hold(std::span(bytes).subspan(start, size), guard);
    ASSERT_EQ(kernels().crc32c(expected[start], piece, size), expected[start + size]) << size;
  }
}

using Crc32Kernel = CrcKernel;

TEST_P(Crc32Kernel, ShortensBlocksToOneOfTheSameCrc32) {
  if (kernels().shorten_for_crc32 == nullptr) GTEST_SKIP() << "this CPU has no VPCLMULQDQ";
  constexpr std::uint32_t polynomial = 0xedb88320;
  const ByteVector bytes = random_bytes(10000);
  const std::vector<std::uint32_t> expected = prefix_checksums(bytes, polynomial);
  Placement in(bytes.size());
  for (std::size_t size = simd::crc32_block; size < 9000; size += simd::crc32_block) {
    const std::size_t start = random() % 100;
    const Guard guard = size % 3 == 0 ? Guard::before : Guard::after;
    ByteVector block(simd::crc32_block);
    kernels().shorten_for_crc32(
        expected[start], in.hold(std::span(bytes).subspan(start, size), guard), size, block.data());
    ASSERT_EQ(prefix_checksums(block, polynomial, UINT32_MAX).back(), expected[start + size])
        << size;
  }
}

INSTANTIATE_TEST_SUITE_P(Sets, Crc32Kernel, testing::Values("avx2"), kernel_set_name);
INSTANTIATE_TEST_SUITE_P(Sets, CrcKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
