#include <array>
#include <cstdint>

#include "simd/kernel_test.h"

namespace tensorwire::test {
namespace {

constexpr std::array<std::size_t, simd::varint_target_count> target_sizes{1, 2, 4, 8, 1};
constexpr std::array<std::size_t, simd::varint_source_count> source_sizes{1, 1, 2, 2, 4, 4, 8};
constexpr auto bits64_target = static_cast<std::size_t>(simd::VarintTarget::bits64);
constexpr auto bits64_source = static_cast<std::size_t>(simd::VarintSource::bits64);

/// Lengths from `shortest` to `longest`, except that one in `outlier_period` has any length.
struct LengthMix {
  std::size_t shortest;
  std::size_t longest;
  std::size_t outlier_period = 0;
};

// Between them, these enter and leave every path of the decoders and encoders.
constexpr std::array<LengthMix, 13> length_mixes{{{1, 1},
                                                  {1, 2},
                                                  {2, 3},
                                                  {1, 4},
                                                  {4, 5},
                                                  {1, 10},
                                                  {9, 10},
                                                  {10, 10},
                                                  {1, 1, 90},
                                                  {1, 4, 60},
                                                  {5, 8},
                                                  {5, 5, 70},
                                                  {8, 8, 200}}};

ByteVector bytes_of(std::initializer_list<int> values) {
  ByteVector bytes;
  for (const int value : values) bytes.push_back(static_cast<std::byte>(value));
  return bytes;
}

class VarintKernel : public KernelTest {
 protected:
  std::size_t random_length(const LengthMix& mix) {
    if (mix.outlier_period != 0 && random() % mix.outlier_period == 0) return 1 + random() % 10;
    return mix.shortest + random() % (mix.longest - mix.shortest + 1);
  }

  /// Random bits throughout, so some have needless zero groups and some have bits past 64.
  ByteVector random_varints(const LengthMix& mix, std::size_t size) {
    ByteVector wire = random_bytes(size);
    std::size_t left = 0;
    for (std::byte& byte : wire) {
      if (left == 0) left = random_length(mix);
      byte = --left == 0 ? byte & std::byte{0x7f} : byte | std::byte{0x80};
    }
    return wire;
  }

  /// One value in four is the smallest or the largest of its length.
  ByteVector random_elements(const LengthMix& mix, std::size_t element_size, std::size_t count) {
    ByteVector elements(count * element_size);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t bits = 7 * random_length(mix);
      const std::uint64_t largest = bits >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << bits) - 1;
      const std::uint64_t kind = random() % 8;
      std::uint64_t value = random() & largest;
      if (kind == 0) value = largest;
      if (kind == 1) value = bits == 7 ? 0 : std::uint64_t{1} << (bits - 7);
      std::memcpy(&elements[i * element_size], &value, element_size);
    }
    return elements;
  }

  void check_decode(std::span<const std::byte> wire, std::size_t target, std::size_t capacity,
                    Guard guard) {
    const std::size_t element_size = target_sizes[target];
    const simd::Progress expected =
        scalar().decode_varints[target](wire.data(), wire.size(), expected_.data(), capacity);
    std::byte* out = out_.place(capacity * element_size, guard);
    const simd::Progress found =
        kernels().decode_varints[target](in_.hold(wire, guard), wire.size(), out, capacity);
    ASSERT_TRUE(found.bytes == expected.bytes && found.values == expected.values &&
                same_bytes(out, expected_.data(), found.values * element_size) &&
                out_.untouched_outside())
        << "target " << target << ", " << wire.size() << " bytes, capacity " << capacity
        << ": read " << found.bytes << " for " << found.values << ", not " << expected.bytes
        << " for " << expected.values;
  }

  /// Counts, and decodes to every target with exact and with ample capacity.
  void check_count_and_decode(std::span<const std::byte> wire, Guard guard) {
    const simd::Progress expected =
        scalar().decode_varints[0](wire.data(), wire.size(), expected_.data(), wire.size());
    const simd::Progress found = kernels().count_varints(in_.hold(wire, guard), wire.size());
    ASSERT_EQ(found.bytes, expected.bytes);
    ASSERT_EQ(found.values, expected.values);
    for (std::size_t target = 0; target < target_sizes.size(); ++target) {
      check_decode(wire, target, expected.values + (random() % 2) * 100, guard);
    }
  }

  void check_encode(std::span<const std::byte> elements, std::size_t source, Guard guard) {
    const std::size_t count = elements.size() / source_sizes[source];
    const std::size_t size =
        scalar().encode_varints[source](elements.data(), count, expected_.data(), expected_.size());
    const std::byte* in = in_.hold(elements, guard, random() % 2);
    const std::size_t room =
        std::array{size, size, size + random() % 400, simd::varints_room(count)}[random() % 4];
    std::byte* out = out_.place(room, guard);
    ASSERT_TRUE(kernels().varints_size[source](in, count) == size &&
                kernels().encode_varints[source](in, count, out, room) == size &&
                same_bytes(out, expected_.data(), size) && out_.untouched_outside())
        << "source " << source << ", " << count << " elements";
  }

  static Guard alternate(std::size_t round) {
    return round % 3 == 0 ? Guard::before : Guard::after;
  }

  static constexpr std::size_t max_size = 50000;
  Placement in_{max_size};
  Placement out_{max_size};
  ByteVector expected_ = ByteVector(max_size);
};

TEST_P(VarintKernel, ReadsAndWritesKnownValues) {
  const std::array<std::uint64_t, 5> values{0, 150, 300, std::uint64_t{1} << 35, ~std::uint64_t{0}};
  const ByteVector wire =
      bytes_of({0x00, 0x96, 0x01, 0xac, 0x02, 0x80, 0x80, 0x80, 0x80, 0x80, 0x01,
                0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01});
  std::array<std::uint64_t, 5> decoded{};
  kernels().decode_varints[bits64_target](wire.data(), wire.size(),
                                          std::as_writable_bytes(std::span(decoded)).data(), 5);
  EXPECT_EQ(decoded, values);
  ByteVector encoded(wire.size());
  kernels().encode_varints[bits64_source](std::as_bytes(std::span(values)).data(), 5,
                                          encoded.data(), encoded.size());
  EXPECT_EQ(encoded, wire);
}

TEST_P(VarintKernel, ExtendsOnlySignedSourcesToTenBytes) {
  const ByteVector ones(8, std::byte{0xff});
  const std::array<std::size_t, simd::varint_source_count> sizes{2, 10, 3, 10, 5, 10, 10};
  for (std::size_t source = 0; source < sizes.size(); ++source) {
    EXPECT_EQ(kernels().varints_size[source](ones.data(), 1), sizes[source]) << source;
  }
}

TEST_P(VarintKernel, TakesABoolFromAllOfItsLow64Bits) {
  const ByteVector wire = bytes_of({0x00, 0x02, 0x80, 0x02, 0x80, 0x00, 0x80, 0x80, 0x80, 0x80,
                                    0x80, 0x80, 0x80, 0x80, 0x80, 0x02});
  ByteVector bools(5);
  kernels().decode_varints[static_cast<std::size_t>(simd::VarintTarget::boolean)](
      wire.data(), wire.size(), bools.data(), bools.size());
  EXPECT_EQ(bools, bytes_of({0, 1, 1, 0, 0}));
}

TEST_P(VarintKernel, FindsTheFirstValueThatIsTooWideAtEveryOffset) {
  for (const unsigned bits : {2U, 4U, 8U, 16U, 32U}) {
    const std::uint64_t half = std::uint64_t{1} << (bits - 1);
    for (std::size_t round = 0; round < 900; ++round) {
      std::vector<std::uint64_t> values(1 + round % 150);
      for (auto& value : values)
        value = round % 2 == 0 ? random() % (2 * half) : random() % (3 * half) - half;
      const std::size_t place = random() % (values.size() + 1);
      const std::uint64_t wide_bit = 2 * half << random() % (64 - bits);
      if (place != values.size()) {
        values[place] = std::array{2 * half, ~half, wide_bit, ~wide_bit}[random() % 4];
      }
      const std::byte* const elements = std::as_bytes(std::span(values)).data();
      ByteVector wire(scalar().varints_size[bits64_source](elements, values.size()));
      scalar().encode_varints[bits64_source](elements, values.size(), wire.data(), wire.size());
      ASSERT_EQ(kernels().find_wide_varint(in_.hold(wire, alternate(round)), wire.size(), bits),
                scalar().varints_size[bits64_source](elements, place))
          << bits << " bits";
    }
  }
}

TEST_P(VarintKernel, StopsAtAValueThatDoesNotFitAtEveryOffset) {
  for (std::size_t round = 0; round < 6000; ++round) {
    const std::size_t size = 1 + round % 2;
    const std::uint64_t half = std::uint64_t{1} << (8 * size - 1);
    std::vector<std::uint64_t> values(1 + round / 2 % 300);
    const bool has_negatives = random() % 2 == 0;
    for (auto& value : values)
      value = random() % (has_negatives ? 3 * half : 2 * half) - (has_negatives ? half : 0);
    // Protobuf drops the bits of an int32 from 32 on, so a fault there is none.
    const std::size_t odd = random() % values.size();
    const std::uint64_t bit = 2 * half << random() % (64 - 8 * size);
    values[odd] = std::array{2 * half, ~half, bit, ~bit, 0xffffffff & ~bit}[random() % 5];
    const std::int64_t read = static_cast<std::int32_t>(values[odd]);
    const bool fits =
        read >= -static_cast<std::int64_t>(half) && read < static_cast<std::int64_t>(2 * half);
    const std::size_t count = fits ? values.size() : odd;

    const std::byte* const elements = std::as_bytes(std::span(values)).data();
    ByteVector wire(scalar().varints_size[bits64_source](elements, values.size()));
    scalar().encode_varints[bits64_source](elements, values.size(), wire.data(), wire.size());
    const std::size_t capacity = values.size() + random() % 2 * 100;
    std::byte* const out = out_.place(capacity * size, alternate(round));
    const simd::Progress done = kernels().decode_fitting_varints[size - 1](
        in_.hold(wire, alternate(round)), wire.size(), out, capacity);
    ASSERT_EQ(done.values, count) << round;
    ASSERT_EQ(done.bytes, scalar().varints_size[bits64_source](elements, count));
    ASSERT_TRUE(out_.untouched_outside());
    for (std::size_t i = 0; i < count; ++i) {
      if (!same_bytes(out + i * size, elements + 8 * i, size)) FAIL() << round << ", value " << i;
    }
  }
}

TEST_P(VarintKernel, EncodesAndDecodesFiveByteWordsWithAnOutlierAnywhere) {
  for (const auto source : {simd::VarintSource::uint32, simd::VarintSource::int32}) {
    for (std::size_t odd = 0; odd < 300 && !HasFailure(); ++odd) {
      std::vector<std::uint32_t> values(250);
      for (auto& value : values) value = static_cast<std::uint32_t>(random() >> 33 | 1U << 28);
      if (odd < values.size()) values[odd] = odd % 2 == 0 ? (1U << 28) - 1 : 1U << 31;
      const auto index = static_cast<std::size_t>(source);
      const auto elements = std::as_bytes(std::span(values));
      check_encode(elements, index, alternate(odd));
      ByteVector wire(scalar().varints_size[index](elements.data(), values.size()));
      scalar().encode_varints[index](elements.data(), values.size(), wire.data(), wire.size());
      check_count_and_decode(wire, alternate(odd));
    }
  }
}

TEST_P(VarintKernel, EncodesEveryValueOfEightAndSixteenBits) {
  constexpr std::size_t count = 1024;
  for (std::size_t source = 0; source < source_sizes.size(); ++source) {
    const std::size_t size = source_sizes[source];
    for (std::int64_t first = -32768; first < 65536 && !HasFailure(); first += count) {
      ByteVector elements(count * size);
      for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t value = first + static_cast<std::int64_t>(i * 37 % count);
        std::memcpy(&elements[i * size], &value, size);
      }
      check_encode(elements, source, Guard::after);
    }
  }
}

TEST_P(VarintKernel, TakesNullPointersWithNothingToDo) {
  EXPECT_EQ(kernels().count_varints(nullptr, 0).bytes, 0U);
  for (const auto decode : kernels().decode_varints)
    EXPECT_EQ(decode(nullptr, 0, nullptr, 0).values, 0U);
  for (const auto size : kernels().varints_size) EXPECT_EQ(size(nullptr, 0), 0U);
  for (const auto encode : kernels().encode_varints) EXPECT_EQ(encode(nullptr, 0, nullptr, 0), 0U);
}

TEST_P(VarintKernel, DecodesInputCutAtEveryLength) {
  for (const LengthMix& mix : length_mixes) {
    for (std::size_t size = 0; size < 220 && !HasFailure(); ++size) {
      check_count_and_decode(random_varints(mix, size), alternate(size));
    }
  }
}

TEST_P(VarintKernel, DecodesLongInput) {
  for (const LengthMix& mix : length_mixes) {
    for (std::size_t round = 0; round < 3; ++round) {
      check_count_and_decode(random_varints(mix, 1000 + random() % 4000), alternate(round));
    }
  }
}

TEST_P(VarintKernel, StopsAtEveryCapacity) {
  for (const LengthMix& mix : length_mixes) {
    const ByteVector wire = random_varints(mix, 150 * mix.longest);
    for (std::size_t capacity = 0; capacity < 140 && !HasFailure(); ++capacity) {
      check_decode(wire, random() % target_sizes.size(), capacity, alternate(capacity));
    }
  }
}

TEST_P(VarintKernel, AcceptsTenBytesAndStopsAtElevenAtEveryBlockOffset) {
  for (const std::size_t length : {5U, 10U, 11U, 80U}) {
    for (std::size_t offset = 0; offset < 140 && !HasFailure(); ++offset) {
      ByteVector wire =
          random_varints(length_mixes[random() % 6], offset + length + random() % 100);
      if (offset != 0) wire[offset - 1] &= std::byte{0x7f};
      for (std::size_t i = 0; i < length; ++i) wire[offset + i] |= std::byte{0x80};
      wire[offset + length - 1] &= std::byte{0x7f};
      const std::size_t read = kernels().count_varints(wire.data(), wire.size()).bytes;
      EXPECT_TRUE(length > 10 ? read == offset : read >= offset + length)
          << length << " at " << offset;
      check_count_and_decode(wire, alternate(offset));
      check_count_and_decode(std::span(wire).first(offset + length - 1), Guard::after);
    }
  }
}

// A length that is counted in a byte would take 257 for 1.
TEST_P(VarintKernel, FindsOneLongerVarintAnywhereInLongInput) {
  for (const std::size_t length : {5U, 9U, 10U, 11U, 64U, 127U, 257U, 260U}) {
    for (std::size_t round = 0; round < 24 && !HasFailure(); ++round) {
      const std::size_t offset = round % 2 == 0 ? 1 + random() % 2400 : 1990 + random() % 70;
      ByteVector wire = random_varints(length_mixes[random() % 5], offset + length + 200);
      for (std::size_t i = 0; i < length; ++i) wire[offset + i] |= std::byte{0x80};
      wire[offset - 1] &= std::byte{0x7f};
      wire[offset + length - 1] &= std::byte{0x7f};
      check_count_and_decode(wire, Guard::after);
      check_decode(wire, random() % target_sizes.size(), random() % 600, Guard::after);
    }
  }
}

TEST_P(VarintKernel, EncodesEveryCount) {
  for (std::size_t source = 0; source < source_sizes.size(); ++source) {
    for (const LengthMix& mix : length_mixes) {
      const ByteVector elements = random_elements(mix, source_sizes[source], 1500);
      check_encode(elements, source, Guard::after);
      for (std::size_t count = 0; count < 90 && !HasFailure(); ++count) {
        const auto some = std::span(elements).subspan(10 * count * source_sizes[source],
                                                      count * source_sizes[source]);
        check_encode(some, source, alternate(count));
      }
    }
  }
}

TEST_P(VarintKernel, EncodesOneLargeElementAmongZerosForEveryBit) {
  for (std::size_t source = 0; source < source_sizes.size(); ++source) {
    const std::size_t element_size = source_sizes[source];
    for (std::size_t bit = 0; bit < 8 * element_size; ++bit) {
      ByteVector elements(100 * element_size);
      elements[random() % 100 * element_size + bit / 8] = std::byte{1} << (bit % 8);
      check_encode(elements, source, Guard::after);
    }
  }
}

TEST_P(VarintKernel, EncodesAndDecodesRunsOfOneLengthWithAnOutlierAnywhere) {
  for (std::size_t length = 1; length <= 9; ++length) {
    const std::uint64_t least = std::uint64_t{1} << (7 * length - 7);
    for (std::size_t place = 0; place < 70 && !HasFailure(); ++place) {
      std::vector<std::uint64_t> values(200);
      for (std::uint64_t& value : values) value = least + random() % (127 * least);
      values[place] = std::array{least - 1, least, 128 * least - 1, 128 * least}[random() % 4];
      check_encode(std::as_bytes(std::span(values)), bits64_source, Guard::after);
      const ByteVector wire(expected_.begin(),
                            expected_.begin() + 200 * static_cast<int>(length) - 1);
      check_decode(wire, bits64_target, 100 + random() % 120, Guard::after);
    }
  }
}

TEST_P(VarintKernel, EncodesAndDecodesNegativesAmongValuesOfEveryWidth) {
  for (std::size_t source = 0; source < source_sizes.size(); ++source) {
    const std::size_t element_size = source_sizes[source];
    for (std::size_t bits = 1; bits < 8 * element_size; ++bits) {
      const std::size_t count = 130 + random() % 100;
      const std::size_t period = 1 + random() % 6;
      ByteVector elements(count * element_size);
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t magnitude =
            (random() | -(random() % 2)) >> (64 - bits) >> random() % 3 * 7;
        const std::uint64_t value = random() % period == 0 ? ~magnitude : magnitude;
        std::memcpy(&elements[i * element_size], &value, element_size);
      }
      check_encode(elements, source, Guard::after);
      const std::size_t size = scalar().varints_size[source](elements.data(), count);
      const ByteVector wire(expected_.data(), expected_.data() + size);
      check_decode(wire, bits64_target, count, Guard::after);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Sets, VarintKernel, every_kernel_set(), kernel_set_name);

}  // namespace
}  // namespace tensorwire::test
