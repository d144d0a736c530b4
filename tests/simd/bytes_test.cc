#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

class ByteKernel : public KernelTest {
 protected:
  void check_copy(simd::Copy copy, std::span<const std::byte> content, Guard guard,
                  std::size_t in_gap, std::size_t out_gap) {
    std::byte* out = out_.place(content.size(), guard, out_gap);
    copy(in_.hold(content, guard, in_gap), content.size(), out);
    ASSERT_TRUE(same_bytes(out, content.data(), content.size()) && out_.untouched_outside())
        << content.size() << " bytes, gaps " << in_gap << " and " << out_gap;
  }

  void check_copies(simd::Copy copy) {
    const ByteVector content = random_bytes(max_size);
    copy(nullptr, 0, nullptr);
    for (const Guard guard : {Guard::after, Guard::before}) {
      for (std::size_t size = 0; size < 600 && !HasFailure(); ++size) {
        check_copy(copy, std::span(content).first(size), guard, 0, 0);
        check_copy(copy, std::span(content).first(size), guard, 0, random() % 64);
      }
      for (std::size_t gap = 0; gap < 64 && !HasFailure(); ++gap) {
        check_copy(copy, std::span(content).first(random() % max_size), guard, 0, gap);
        check_copy(copy, std::span(content).first(random() % max_size), guard, gap, 0);
      }
    }
  }

  static constexpr std::size_t max_size = 40000;
  Placement in_{max_size};
  Placement out_{max_size};
};

TEST_P(ByteKernel, CopiesEveryLengthAtEveryAlignment) { check_copies(kernels().copy); }

TEST_P(ByteKernel, StreamsEveryLengthAtEveryAlignment) { check_copies(kernels().stream_copy); }

TEST_P(ByteKernel, FillsWithEveryElementSizeAtEveryAlignment) {
  for (const std::size_t element_size : {1U, 2U, 4U, 8U, 16U}) {
    const ByteVector element = random_bytes(element_size);
    ByteVector expected;
    while (expected.size() < 10000) expected.insert(expected.end(), element.begin(), element.end());
    for (std::size_t round = 0; round < 200; ++round) {
      const std::size_t count = round < 190 ? round : random() % (expected.size() / element_size);
      const Guard guard = round % 2 == 0 ? Guard::after : Guard::before;
      std::byte* out = out_.place(count * element_size, guard, round % 3 == 0 ? 0 : random() % 64);
      kernels().fill(in_.hold(element, guard), element_size, out, count);
      ASSERT_TRUE(same_bytes(out, expected.data(), count * element_size) &&
                  out_.untouched_outside())
          << count << " elements of " << element_size;
    }
  }
}

TEST_P(ByteKernel, AcceptsBoolsOfEveryLength) {
  ByteVector bools = random_bytes(400);
  for (std::byte& value : bools) value &= std::byte{1};
  for (const Guard guard : {Guard::after, Guard::before}) {
    for (std::size_t size = 0; size <= bools.size(); ++size) {
      ASSERT_EQ(kernels().find_bad_bool(in_.hold(std::span(bools).first(size), guard), size), size);
    }
  }
}

TEST_P(ByteKernel, FindsTheFirstBadBoolAtEveryPosition) {
  ByteVector bools(400, std::byte{1});
  for (std::size_t position = bools.size(); position-- > 0;) {
    bools[position] = std::byte{2} << (position % 7);
    ASSERT_EQ(kernels().find_bad_bool(in_.hold(bools, Guard::after), bools.size()), position);
    if (position % 50 != 0) bools[position] = std::byte{0};
  }
}

INSTANTIATE_TEST_SUITE_P(Sets, ByteKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
