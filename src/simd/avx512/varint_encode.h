#pragma once

#include <type_traits>

#include "simd/avx512/primitives.h"

// Each value is spread over a slot that has room for the longest varint of its block, and one
// compress closes the gaps.
namespace tensorwire::simd::avx512 {

inline constexpr std::size_t block_elements = batch_size;

template <class T>
using Doubled =
    std::conditional_t<sizeof(T) == 1, std::uint16_t,
                       std::conditional_t<sizeof(T) == 2, std::uint32_t, std::uint64_t>>;

/// Encodes one block. An `Exact` one may have fewer elements, and touches no byte past them or past
/// their varints. Any other may read and write a batch more.
template <class T, bool Exact>
class BlockEncoder {
 public:
  TENSORWIRE_INLINE BlockEncoder(const std::byte* in, std::size_t count, std::byte* out)
      : in_(in), count_(count), out_(out) {}

  /// Returns the end of the varints.
  TENSORWIRE_INLINE std::byte* encode() && {
    const Values any = all_bits(Values(0));
    if (fits<7>(any)) {
      put(load<std::uint8_t>(0), count_);
    } else if (!std::is_same_v<T, std::int8_t> && fits<14>(any)) {
      encode_in_words();
    } else if (!std::is_same_v<T, std::int8_t> && fits<28>(any)) {
      encode_in_slots<std::uint32_t>();
    } else if constexpr (sizeof(T) == 1) {
      encode_signed_bytes();
    } else if constexpr (sizeof(T) == 2) {
      encode_small_signed();
    } else if (may_be_negative && fits<29>(all_bits(Values(1 << 28)))) {
      encode_small_signed();
    } else if (fits<56>(any)) {
      encode_in_slots<std::uint64_t>();
    } else {
      encode_in_ten_bytes();
    }
    return out_;
  }

 private:
  using Bits = std::make_unsigned_t<T>;
  using Values = Batch<Bits>;
  static constexpr bool may_be_negative = std::is_signed_v<T> || sizeof(T) == 8;

  /// The first byte of each of `Count` slots.
  template <std::size_t Size, std::size_t Count = batch_size / Size>
  static constexpr Mask slot_starts = (~Mask{0} >> (64 - Size * Count)) / ((Mask{1} << Size) - 1);

  /// One batch of `To` from element `index` on, with zeros for elements past the last.
  template <class To>
  [[nodiscard]] TENSORWIRE_INLINE Batch<To> load(std::size_t index) const {
    if constexpr (sizeof(To) < sizeof(T)) {
      return narrow(load<Doubled<To>>(index), load<Doubled<To>>(index + Batch<To>::size / 2));
    } else if constexpr (Exact) {
      const std::size_t first = smaller(index, count_);
      const U8 bytes = load_first(in_ + first * sizeof(T), (count_ - first) * sizeof(T));
      if constexpr (sizeof(To) == sizeof(T)) {
        return as<Batch<To>>(bytes);
      } else {
        return widen_first<To, T>(bytes);
      }
    } else if constexpr (sizeof(To) == sizeof(T)) {
      return load_batch<Batch<To>>(in_ + index * sizeof(T));
    } else {
      return load_widened<To, T>(in_ + index * sizeof(T));
    }
  }

  // Unrolling masked steps gains nothing, and takes a minute to compile with AddressSanitizer.
  template <std::size_t Step, class Use>
  TENSORWIRE_INLINE void for_each_step(Use use) const {
    if constexpr (Exact) {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < count_; i += Step) use(i);
    } else {
#pragma GCC unroll 11
      for (std::size_t i = 0; i < block_elements; i += Step) use(i);
    }
  }

  [[nodiscard]] TENSORWIRE_INLINE Values all_bits(Values added) const {
    Values any(0);
    for_each_step<Values::size>([&](std::size_t i) { any = any | (load<Bits>(i) + added); });
    return any;
  }

  /// Whether no element is negative or has more than `Width` bits.
  template <int Width>
  TENSORWIRE_INLINE static bool fits(Values any) {
    constexpr int value_bits = 8 * sizeof(T) - (std::is_signed_v<T> ? 1 : 0);
    constexpr auto forbidden =
        static_cast<Bits>(~Mask{0} << (Width < value_bits ? Width : value_bits));
    return forbidden == 0 || no_common_bits(any, Values(forbidden));
  }

  TENSORWIRE_INLINE void put(U8 bytes, std::size_t size) {
    Exact ? store_first(out_, bytes, size) : store_batch(out_, bytes);
    out_ += size;
  }

  /// A byte stays if it starts a slot or follows a continuation bit. The first slot is `index`'s.
  template <std::size_t Size, std::size_t Count = batch_size / Size>
  TENSORWIRE_INLINE void put_slots(U8 slots, std::size_t index) {
    Mask keep = top_bits(slots) << 1 | slot_starts<Size, Count>;
    if constexpr (Exact || Size * Count < batch_size)
      keep &= first_bits(smaller(count_ - index, Count) * Size);
    if constexpr (!Exact) prefetch_stream<line_size>(out_);
    put(compress(slots, keep), count_ones(keep));
  }

  // Adding the upper group to itself moves it to the upper byte. If it is not 0, adding 7f80 to the
  // value sets bit 15, which is then moved down to be the continuation bit.
  TENSORWIRE_INLINE void encode_in_words() {
    for_each_step<U16::size>([&](std::size_t i) {
      const U16 values = load<std::uint16_t>(i);
      if constexpr (sizeof(T) == 1) {
        put_slots<2>(as<U8>(values | (values << 1 & U16(0x100))), i);
      } else {
        const U16 continues = (values + U16(0x7f80)) >> 8 & U16(0x80);
        put_slots<2>(as<U8>((values + (values & U16(0x3f80))) | continues), i);
      }
    });
  }

  template <class Slot>
  TENSORWIRE_INLINE static Batch<Slot> groups_of(Batch<Slot> values) {
    static constexpr ByteTable offsets([](std::size_t i) {
      return i % 8 / sizeof(Slot) * 8 * sizeof(Slot) + i % sizeof(Slot) * 7;
    });
    return as<Batch<Slot>>(bits_from(as<U8>(values), offsets.load()) & U8(0x7f));
  }

  // No group has its top bit set, so filling down from the highest sets that of all before it:
  //
  //   groups   2c 02 00 00
  //   filled   ff 03 00 00    ->  ac 02 00 00
  template <class B>
  TENSORWIRE_INLINE static U8 with_continuation(B groups, B highest) {
    return as<U8>(groups) | (as<U8>(fill_down(highest)) & U8(0x80));
  }

  template <class Slot>
  TENSORWIRE_INLINE void encode_in_slots() {
    for_each_step<Batch<Slot>::size>([&](std::size_t i) {
      if constexpr (!Exact && sizeof(T) >= 4)
        prefetch_stream<Batch<Slot>::size * sizeof(T)>(in_ + i * sizeof(T));
      const Batch<Slot> groups = groups_of<Slot>(load<Slot>(i));
      put_slots<sizeof(Slot)>(with_continuation(groups, groups), i);
    });
  }

  // A negative byte is the first of its own varint, and the other nine are always the same.
  TENSORWIRE_INLINE void encode_signed_bytes() {
    static constexpr ByteTable sources([](std::size_t i) { return i / 10; });
    static constexpr ByteTable tails([](std::size_t i) { return i % 10 < 9 ? 0xff : 1; });
    constexpr Mask starts = slot_starts<10, 6>;
    const U8 bytes = load<std::uint8_t>(0);
    const Mask negatives = top_bits(bytes);
    U8 indices = sources.load();
    for_each_step<6>([&](std::size_t i) {
      Mask keep = _pdep_u64(negatives >> i, starts) * 0x3fe | starts;
      if (Exact || i + 6 > block_elements) keep &= first_bits(smaller(count_ - i, 6) * 10);
      if (!Exact && i % 12 == 0) prefetch_stream<line_size>(out_);
      put(compress(permute_into(tails.load(), starts, bytes, indices), keep), count_ones(keep));
      indices = indices + U8(6);
    });
  }

  // From -2^28 to 2^28, only a negative number goes on past four bytes, and always with the same
  // six. So the fourth byte's continuation bit serves for those too.
  TENSORWIRE_INLINE void encode_small_signed() {
    static constexpr ByteTable sources(
        [](std::size_t i) { return i / 10 * 4 + (i % 10 < 3 ? i % 10 : 3); });
    static constexpr ByteTable taken([](std::size_t i) {
      return i % 10 < 4 ? 0xff : i % 10 < 9 ? 0x80 : 0;
    });
    static constexpr ByteTable added([](std::size_t i) {
      return i % 10 < 4 ? 0 : i % 10 < 9 ? 0x7f : 1;
    });
    for_each_step<U32::size>([&](std::size_t i) {
      if constexpr (!Exact && sizeof(T) >= 4)
        prefetch_stream<U32::size * sizeof(T)>(in_ + i * sizeof(T));
      const U32 values = load<std::uint32_t>(i);
      const U32 groups = groups_of<std::uint32_t>(values);
      const U8 heads = with_continuation(groups, groups | (values & U32(0x80000000)));
      const auto slots_from = [&](std::uint8_t first) {
        return (permute(heads, sources.load() + U8(static_cast<std::uint8_t>(4 * first))) &
                taken.load()) |
               added.load();
      };
      put_slots<10, 6>(slots_from(0), i);
      if (i + 6 < count_) put_slots<10, 6>(slots_from(6), i + 6);
      if (i + 12 < count_) put_slots<10, 4>(slots_from(12), i + 12);
    });
  }

  /// Where the group for byte `i` of the slots starts, in bits from the first value.
  static consteval std::size_t group_start(std::size_t i) { return i / 10 * 64 + i % 10 * 7; }

  // The groups for any eight bytes of slots lie within eight bytes of the values. A byte continues
  // if its value has fewer leading zeros than there are bits above its group.
  TENSORWIRE_INLINE void encode_in_ten_bytes() {
    static constexpr ByteTable sources(
        [](std::size_t i) consteval { return group_start(i / 8 * 8) / 8 + i % 8; });
    static constexpr ByteTable offsets(
        [](std::size_t i) consteval { return group_start(i) - group_start(i / 8 * 8) / 8 * 8; });
    static constexpr ByteTable group_bits([](std::size_t i) { return i % 10 < 9 ? 0x7f : 1; });
    static constexpr ByteTable own_value([](std::size_t i) { return i / 10 * 8; });
    static constexpr ByteTable limits(
        [](std::size_t i) { return i % 10 < 9 ? 0x7f + 57 - i % 10 * 7 : 0x7f; });
    for_each_step<6>([&](std::size_t i) {
      if constexpr (!Exact) prefetch_stream<line_size>(in_ + i * sizeof(T));
      const U64 values = load<std::uint64_t>(i);
      const U8 groups =
          bits_from(permute(as<U8>(values), sources.load()), offsets.load()) & group_bits.load();
      const U8 zeros = permute(as<U8>(leading_zeros(values)), own_value.load());
      put_slots<10, 6>(groups | ((limits.load() - zeros) & U8(0x80)), i);
    });
  }

  const std::byte* in_;
  std::size_t count_;
  std::byte* out_;
};

template <class T>
[[gnu::noinline]] std::byte* encode_blocks(const std::byte* in, std::size_t blocks,
                                           std::byte* out) {
  for (; blocks != 0; --blocks, in += block_elements * sizeof(T)) {
    out = BlockEncoder<T, false>(in, block_elements, out).encode();
  }
  return out;
}

template <class T>
std::size_t encode_varints(const std::byte* in, std::size_t count, std::byte* out,
                           std::size_t /*room*/) {
  // Every value takes a byte, so a block that is held back is room for the junk of the others.
  const std::size_t blocks = count < 2 * block_elements ? 0 : count / block_elements - 1;
  std::byte* end = blocks == 0 ? out : encode_blocks<T>(in, blocks, out);
  for (std::size_t done = blocks * block_elements; done < count; done += block_elements) {
    end = BlockEncoder<T, true>(in + done * sizeof(T), smaller(count - done, block_elements), end)
              .encode();
  }
  return static_cast<std::size_t>(end - out);
}

}  // namespace tensorwire::simd::avx512
