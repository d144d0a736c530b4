#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// Kernels work on plain pointers of any alignment, which may be null when the size is 0. Input and
// output never overlap, and no kernel touches a byte outside the ranges it is given. The scalar set
// defines the behaviour; every other set matches it bit for bit.
namespace tensorwire::simd {

/// How a varint lands in memory: its low bits, or 1 if any of its low 64 bits is set.
enum class VarintTarget : std::uint8_t { bits8, bits16, bits32, bits64, boolean };
inline constexpr std::size_t varint_target_count = 5;

/// What is written as a varint. Signed types are extended to 64 bits, so negatives take ten bytes.
enum class VarintSource : std::uint8_t { uint8, int8, uint16, int16, uint32, int32, bits64 };
inline constexpr std::size_t varint_source_count = 7;

/// The floating formats come first. The integers of each sign are in order of size.
enum class NumberFormat : std::uint8_t {
  float16,
  bfloat16,
  float32,
  float64,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64
};
inline constexpr std::size_t float_format_count = 4;
inline constexpr std::size_t integer_format_count = 8;
inline constexpr std::size_t number_format_count = float_format_count + integer_format_count;

struct Progress {
  std::size_t bytes;   // read
  std::size_t values;  // found in those bytes
};

/// Decodes whole varints until the input ends, `capacity` values are written, or the next varint is
/// cut off or longer than ten bytes. Bits past 64 are dropped. Elements of `out` between the last
/// value and `capacity` may be overwritten.
using DecodeVarints = Progress (*)(const std::byte* in, std::size_t size, std::byte* out,
                                   std::size_t capacity);

/// As DecodeVarints with unlimited capacity, writing nothing.
using CountVarints = Progress (*)(const std::byte* in, std::size_t size);

/// Whether `value` fits in `bits`, which is below 64, as a signed or as an unsigned number.
[[gnu::always_inline]] constexpr bool fits_either_way(std::uint64_t value, unsigned bits) {
  const std::uint64_t half = std::uint64_t{1} << (bits - 1);
  return value + half < 3 * half;
}

/// Where the first varint starts whose 64-bit value fits `bits` neither as a signed nor as an
/// unsigned number, or `size`. The input is whole, valid varints, and `bits` is 2, 4, 8, 16 or 32.
using FindWideVarint = std::size_t (*)(const std::byte* in, std::size_t size, unsigned bits);

/// The bytes that EncodeVarints writes for these elements.
using VarintsSize = std::size_t (*)(const std::byte* in, std::size_t count);

/// Writes each element as its shortest varint and returns the bytes written. `room` is at least
/// that many; bytes of `out` between the last varint and `room` may be overwritten.
using EncodeVarints = std::size_t (*)(const std::byte* in, std::size_t count, std::byte* out,
                                      std::size_t room);

/// With this much room, encoding has no need to be careful near the end, and is quickest.
[[gnu::always_inline]] constexpr std::size_t varints_room(std::size_t count) {
  return 10 * count + 64;
}

/// Rounds once, to nearest even. A NaN keeps its sign and the top bits of its payload, and becomes
/// quiet. Returns false if a finite number became infinite, or an integer was rounded.
using ToFloats = bool (*)(const std::byte* in, std::size_t count, std::byte* out);

/// Extends each integer by its own signedness, or keeps its low bits. Returns whether all lie from
/// `low` to `low + span`, in the input's own width. `span` is one less than a power of two.
using ResizeIntegers = bool (*)(const std::byte* in, std::size_t count, std::byte* out,
                                std::uint64_t low, std::uint64_t span);

/// How a signed float8 format becomes a 16-bit one. Normal numbers follow a straight line, and the
/// few bytes that do not have a correction each, which correction_index() finds:
///
///     result = (byte & 0x7f) * scale + bias + correction, plus 0x8000 if the byte is negative
struct Float8Widening {
  std::uint16_t scale;
  std::uint16_t bias;
  std::uint8_t correction_low[16];
  std::uint8_t correction_high[16];

  /// 0 for -0, 4 to 7 for the largest magnitudes, 8 to 15 for the smallest, and else 1, whose
  /// correction must be zero.
  [[gnu::always_inline]] static constexpr unsigned correction_index(unsigned byte) {
    const unsigned index = ((byte + 4) & 0x7f) + 4;
    return byte == 0x80 ? 0 : index < 16 ? index : 1;
  }
};
using WidenFloat8 = void (*)(const std::byte* in, std::size_t count, std::byte* out,
                             const Float8Widening& widening);

/// The largest of the top 16 bits, less the sign, of `count` floats of 2, 4 or 8 bytes.
using LargestTop = std::uint16_t (*)(const std::byte* in, std::size_t count, std::size_t size);

/// Rounds floats to the nearest even int32 from `low` to `high`, which are whole numbers within
/// 2^24 of zero. Returns false if one lies further out, or is a NaN, whose result is `low`.
using RoundFloats = bool (*)(const std::byte* in, std::size_t count, std::byte* out, float low,
                             float high);

struct Spread {
  double min;
  double max;
  double sum;
};

/// For at least one float or double. Element `i` is added to partial sum `i % spread_sums`, and
/// then those in order. If one is not finite, neither is the sum, and the rest means nothing. A min
/// or a max of zero may have either sign.
using MeasureSpread = Spread (*)(const std::byte* in, std::size_t count);
inline constexpr std::size_t spread_sums = 16;

struct Distances {
  std::size_t count;
  double largest;  // 0 if the count is
};

/// Finds the pairs of floats or doubles that are not close, by the rule of tensorwire::Tolerance.
using FindDistant = Distances (*)(const std::byte* a, const std::byte* b, std::size_t count,
                                  double absolute, double relative);

using Copy = void (*)(const std::byte* in, std::size_t size, std::byte* out);

/// Writes `count` copies of an element of 1, 2, 4, 8 or 16 bytes.
using Fill = void (*)(const std::byte* element, std::size_t element_size, std::byte* out,
                      std::size_t count);

/// The index of the first byte above 1, or `size`.
using FindBadBool = std::size_t (*)(const std::byte* in, std::size_t size);

/// Copies a matrix of `rows` by `columns` elements, so that each row of `in` becomes a column of
/// `out`. The strides are the bytes from one row to the next, and may be negative.
using Transpose = void (*)(const std::byte* in, std::ptrdiff_t in_stride, std::size_t rows,
                           std::size_t columns, std::byte* out, std::ptrdiff_t out_stride);

/// Extends the CRC-32C of earlier bytes, which is 0 for none, by these.
using Crc32c = std::uint32_t (*)(std::uint32_t crc, const std::byte* in, std::size_t size);

/// Of the CRC-32 that zip files have.
inline constexpr std::uint32_t crc32_polynomial = 0xedb88320;
inline constexpr std::size_t crc32_block = 128;

/// Takes one or more blocks, and writes one. Extending a CRC-32 of all ones by that block gives
/// what extending `crc` by the input would.
using ShortenForCrc32 = void (*)(std::uint32_t crc, const std::byte* in, std::size_t size,
                                 std::byte* out);

struct Kernels {
  const char* name;
  DecodeVarints decode_varints[varint_target_count];
  /// To 8 and 16 bits. They also stop at a varint whose low 32 bits, as an int32, do not fit the
  /// element by fits_either_way().
  DecodeVarints decode_fitting_varints[2];
  CountVarints count_varints;
  FindWideVarint find_wide_varint;
  VarintsSize varints_size[varint_source_count];
  EncodeVarints encode_varints[varint_source_count];
  ToFloats to_floats[number_format_count][float_format_count];  // [from][to]; null if from == to
  ResizeIntegers resize_integers[integer_format_count][4];      // [from][to 1, 2, 4 or 8 bytes]
  WidenFloat8 widen_float8;
  LargestTop largest_top;
  RoundFloats round_floats;
  MeasureSpread measure_spread[2];  // for floats and doubles
  FindDistant find_distant[2];      // likewise
  Copy copy;
  Copy stream_copy;  // bypasses the cache; for any piece of a payload of stream_threshold or more
  Fill fill;
  FindBadBool find_bad_bool;
  Transpose transpose[4];  // for elements of 1, 2, 4 and 8 bytes
  Crc32c crc32c;
  ShortenForCrc32 shorten_for_crc32 = nullptr;  // only where it is faster than ISA-L
};

/// Payloads from this size on would only evict the cache on their way through it.
inline constexpr std::size_t stream_threshold = std::size_t{16} << 20;

/// The sets that this CPU can run, best first; the last is "scalar".
std::span<const Kernels* const> available();

/// The set that TENSORWIRE_KERNELS names if this CPU can run it, else the best. Chosen once.
const Kernels& active();

/// For any piece of a payload of this size.
inline Copy payload_copier(std::size_t payload_size) {
  const Kernels& kernels = active();
  return payload_size >= stream_threshold ? kernels.stream_copy : kernels.copy;
}

}  // namespace tensorwire::simd
