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

enum class FloatFormat : std::uint8_t { float16, bfloat16, float32, float64 };
inline constexpr std::size_t float_format_count = 4;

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
/// quiet.
using ConvertFloats = void (*)(const std::byte* in, std::size_t count, std::byte* out);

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

/// Shortens the work for zip's CRC-32, given that of the earlier bytes. It takes as many bytes as
/// it returns, perhaps none, and writes 16 whose CRC, extended from ~0, is that of all so far.
using FoldCrc32 = std::size_t (*)(std::uint32_t crc, const std::byte* in, std::size_t size,
                                  std::byte* out);

struct Kernels {
  const char* name;
  DecodeVarints decode_varints[varint_target_count];
  CountVarints count_varints;
  VarintsSize varints_size[varint_source_count];
  EncodeVarints encode_varints[varint_source_count];
  ConvertFloats convert_floats[float_format_count][float_format_count];  // [from][to], from != to
  Copy copy;
  Copy stream_copy;  // bypasses the cache; for any piece of a payload of stream_threshold or more
  Fill fill;
  FindBadBool find_bad_bool;
  Transpose transpose[4];  // for elements of 1, 2, 4 and 8 bytes
  Crc32c crc32c;
  FoldCrc32 fold_crc32 = nullptr;  // only where the CPU multiplies without carries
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
