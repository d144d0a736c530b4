#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

class TransposeKernel : public KernelTest {
 protected:
  /// Rows with a gap after each but the last, in memory from first to last or the other way round.
  struct Layout {
    std::size_t rows;
    std::size_t row_size;
    std::size_t gap;
    bool backwards;

    [[nodiscard]] std::size_t size() const { return rows * (row_size + gap) - gap; }
    [[nodiscard]] std::size_t start(std::size_t row) const {
      return (backwards ? rows - 1 - row : row) * (row_size + gap);
    }
    [[nodiscard]] std::ptrdiff_t stride() const {
      return static_cast<std::ptrdiff_t>(row_size + gap) * (backwards ? -1 : 1);
    }
  };

  Layout random_layout(std::size_t rows, std::size_t row_size) {
    return {rows, row_size, random() % 2 == 0 ? 0 : random() % 20, random() % 4 == 0};
  }

  void check(std::size_t kind, std::size_t rows, std::size_t columns) {
    const std::size_t size = std::size_t{1} << kind;
    const Layout from = random_layout(rows, columns * size);
    const Layout to = random_layout(columns, rows * size);
    const Guard guard = random() % 3 == 0 ? Guard::before : Guard::after;
    const std::byte* in = in_.hold(random_bytes(from.size()), guard);
    std::byte* out = out_.place(to.size(), guard);
    ByteVector expected(out, out + to.size());
    for (std::size_t column = 0; column < columns; ++column) {
      std::byte* const line = &expected[to.start(column)];
      for (std::size_t row = 0; row < rows; ++row) {
        std::memcpy(line + row * size, in + from.start(row) + column * size, size);
      }
    }
    kernels().transpose[kind](in + from.start(0), from.stride(), rows, columns, out + to.start(0),
                              to.stride());
    ASSERT_TRUE(same_bytes(out, expected.data(), expected.size()) && out_.untouched_outside())
        << rows << " by " << columns << " of " << size << " bytes, strides " << from.stride()
        << " and " << to.stride();
  }

  static constexpr std::size_t max_size = simd::stream_threshold + (1 << 20);
  Placement in_{max_size};
  Placement out_{max_size};
};

TEST_P(TransposeKernel, TakesNullPointersWithNothingToDo) {
  std::byte untouched{7};
  for (const simd::Transpose transpose : kernels().transpose) {
    transpose(nullptr, 0, 0, 100, nullptr, 0);
    transpose(nullptr, 0, 100, 0, &untouched, 0);
  }
  EXPECT_EQ(untouched, std::byte{7});
}

TEST_P(TransposeKernel, MovesEverySmallShapeAndLeavesTheGaps) {
  for (std::size_t kind = 0; kind < 4; ++kind) {
    for (std::size_t rows = 1; rows <= 3 + (40U >> kind); ++rows) {
      for (std::size_t columns = 1; columns <= 3 + (20U >> kind) && !HasFailure(); ++columns) {
        check(kind, rows, columns);
      }
    }
  }
}

TEST_P(TransposeKernel, MovesNarrowShapesOfEveryWidth) {
  for (std::size_t kind = 0; kind < 4; ++kind) {
    for (std::size_t width = 1; width <= 32U >> kind; ++width) {
      for (std::size_t round = 0; round < 12 && !HasFailure(); ++round) {
        const std::size_t length = (48 + random() % 100) >> kind;
        check(kind, length, width);
        check(kind, width, length);
      }
    }
  }
}

TEST_P(TransposeKernel, MovesShapesThatEndJustPastATile) {
  for (std::size_t kind = 0; kind < 4; ++kind) {
    check(kind, 1025 >> kind | 1, 257);
    check(kind, 513, 3);
    check(kind, 3, 513);
  }
  check(3, 515, 515);
}

TEST_P(TransposeKernel, MovesShapesThatAreLargeEnoughToStream) {
  check(1, 4097, 2049);
  check(3, 1031, 2051);
}

INSTANTIATE_TEST_SUITE_P(Sets, TransposeKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
