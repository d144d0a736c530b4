#include <string_view>

#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

class CrcKernel : public KernelTest {
 protected:
  /// The checksum of every prefix, a bit at a time as the definition has it.
  static std::vector<std::uint32_t> prefix_checksums(const ByteVector& bytes) {
    constexpr std::uint32_t polynomial = 0x82f63b78;
    std::vector<std::uint32_t> checksums{0};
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

INSTANTIATE_TEST_SUITE_P(Sets, CrcKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
