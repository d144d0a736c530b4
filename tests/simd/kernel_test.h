#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "simd/kernels.h"
#include "support/guarded_buffer.h"

namespace tensorwire::test {

using ByteVector = std::vector<std::byte>;

/// A test of one kernel set, named by the parameter. It is skipped where the CPU cannot run it.
class KernelTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    for (const simd::Kernels* set : simd::available()) {
      if (GetParam() == set->name) kernels_ = set;
    }
    if (kernels_ == nullptr) GTEST_SKIP() << "this CPU cannot run " << GetParam();
  }

  [[nodiscard]] const simd::Kernels& kernels() const { return *kernels_; }
  static const simd::Kernels& scalar() { return *simd::available().back(); }

  std::uint64_t random() { return random_(); }

  ByteVector random_bytes(std::size_t size) {
    ByteVector bytes(size + 8);
    for (std::size_t i = 0; i < size; i += 8) {
      const std::uint64_t word = random();
      std::memcpy(&bytes[i], &word, 8);
    }
    bytes.resize(size);
    return bytes;
  }

 private:
  const simd::Kernels* kernels_ = nullptr;
  std::mt19937_64 random_{20240229};
};

inline auto every_kernel_set() {
  return testing::Values("scalar", "sse4.2", "avx2", "avx512", "neon");
}

inline std::string kernel_set_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::replace(name.begin(), name.end(), '.', '_');
  return name;
}

inline bool same_bytes(const std::byte* a, const std::byte* b, std::size_t size) {
  return size == 0 || std::memcmp(a, b, size) == 0;
}

/// A range some bytes away from a guard page. The gap shifts its alignment, and shows stray writes.
class Placement {
 public:
  static constexpr std::size_t max_gap = 64;

  explicit Placement(std::size_t max_size) : buffer_(max_size + 2 * max_gap) {}

  std::byte* place(std::size_t size, Guard guard, std::size_t gap = 0) {
    whole_ = buffer_.place(size + gap + max_gap, guard);
    std::memset(whole_.data(), filler, whole_.size());
    range_ = whole_.subspan(guard == Guard::before ? gap : max_gap, size);
    return range_.data();
  }

  const std::byte* hold(std::span<const std::byte> content, Guard guard, std::size_t gap = 0) {
    std::byte* start = place(content.size(), guard, gap);
    if (!content.empty()) std::memcpy(start, content.data(), content.size());
    return range_.data();
  }

  [[nodiscard]] bool untouched_outside() const {
    static const ByteVector fillers(max_gap, std::byte{filler});
    const auto before = static_cast<std::size_t>(range_.data() - whole_.data());
    return same_bytes(whole_.data(), fillers.data(), before) &&
           same_bytes(range_.data() + range_.size(), fillers.data(),
                      whole_.size() - before - range_.size());
  }

 private:
  static constexpr unsigned char filler = 0xa5;

  GuardedBuffer buffer_;
  std::span<std::byte> whole_;
  std::span<std::byte> range_;
};

}  // namespace tensorwire::test
