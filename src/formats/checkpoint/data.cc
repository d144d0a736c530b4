#include "formats/checkpoint/data.h"

#include <algorithm>
#include <random>

#include "codec/elements/byte_order.h"
#include "codec/elements/claim.h"
#include "codec/elements/string_table.h"
#include "codec/elements/write_elements.h"
#include "codec/tensor_proto/dialect.h"
#include "codec/wire/writer.h"

namespace tensorwire::detail::formats::checkpoint {
namespace {

constexpr std::size_t length_checksum_size = 4;

// Checksums see each length as a fixed-width integer in the bundle's byte order.
void add_integer(Checksum& checksum, std::uint64_t value, bool big_endian) {
  const std::span bytes =
      std::as_writable_bytes(std::span(&value, 1)).first(value > UINT32_MAX ? 8 : 4);
  if (big_endian) swap_byte_order(bytes.size(), bytes.data(), bytes.size(), bytes.data());
  checksum.add(bytes);
}

// Arithmetic modulo the prime 2^61 - 1.
constexpr std::uint64_t cover_prime = (std::uint64_t{1} << 61) - 1;

std::uint64_t times(std::uint64_t a, std::uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<std::uint64_t>(Wide{a} * b % cover_prime);
}

std::uint64_t scrambled(std::uint64_t seed, std::int64_t position) {
  std::uint64_t bits = seed + static_cast<std::uint64_t>(position);
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15 + seed;
  return bits % cover_prime;
}

}  // namespace

Result<DType> entry_dtype(const Entry& entry) {
  const TypeRule& type = rules_of(Dialect::tensorflow).type_numbered(entry.dtype_number);
  if (type.number == 0) {
    return fail(ErrorCode::unsupported, 0, "expected one of TensorFlow's dtype numbers, found ",
                entry.dtype_number);
  }
  TW_TRY(checked_element_count(entry.shape));
  return type.dtype;
}

Result<StoredArray> find_array(const Entry& entry, DType dtype, const ByteSource& shard,
                               bool big_endian) {
  if (saturating_add(entry.offset, entry.size) > shard.size()) {
    return fail(ErrorCode::malformed, 0, "expected a range inside the data file of ", shard.size(),
                " bytes, found ", entry.size, " bytes at offset ", entry.offset,
                "; it may be truncated");
  }
  const Whereabouts where{entry.offset, entry.offset};
  const std::size_t count = entry.shape.element_count();
  if (dtype == DType::string) {
    if (entry.size >= count + length_checksum_size) {
      return StoredArray{{DType::uint8}, Shape{entry.size}, &shard, where};
    }
    return fail(ErrorCode::invalid_tensor, 0, "expected the lengths of ", count,
                " strings and their checksum, found ", entry.size, " bytes");
  }
  const Coding coding{.dtype = dtype,
                      .bools = BoolRule::nonzero,
                      .big_endian = big_endian && traits(dtype).size > 1};
  if (coding.byte_size(count) == entry.size) return StoredArray{coding, entry.shape, &shard, where};
  return fail(ErrorCode::invalid_tensor, 0, "expected ", coding.byte_size(count), " bytes for ",
              dtype, " of shape ", entry.shape, ", found ", entry.size);
}

// All the lengths as varints, their own checksum, and then all the characters.
Result<Tensor> read_strings(const Entry& entry, const ByteSource& shard, bool big_endian) {
  const auto damaged = [&](const char* what) {
    return fail(ErrorCode::malformed, entry.offset, "the data is damaged: ", what);
  };
  const std::size_t count = entry.shape.element_count();
  const std::size_t most_characters = entry.size - count - length_checksum_size;
  Tensor tensor;
  const Destination destination = destination_of(tensor);
  Claim claim(destination, DType::string, entry.shape);
  TW_TRY(claim.take(StringTable::memory_size(count, most_characters)));
  StringTable table(claim.placement().data, count, most_characters);

  Checksum checksum = Checksum::crc32c();
  const std::size_t end = entry.offset + entry.size - length_checksum_size;
  std::size_t position = entry.offset;
  while (table.count < count) {
    constexpr std::size_t lengths_at_once = 4096;
    const std::size_t stop = table.count + std::min(count - table.count, lengths_at_once);
    const auto lengths = shard.read_string(
        position, std::min((stop - table.count) * max_varint_size, end - position));
    TW_TRY(lengths);
    Reader in(bytes_of(*lengths));
    for (std::uint64_t size = 0; table.count < stop; table.add(size)) {
      if (!in.read_varint(size) || size > table.capacity - table.used()) {
        return damaged("the lengths of the strings do not fit their range");
      }
      add_integer(checksum, size, big_endian);
    }
    position += in.offset();
  }
  if (table.used() != end - position) {
    return damaged("the lengths of the strings do not fit their range");
  }

  std::uint32_t stored = 0;
  TW_TRY(shard.read(position, std::as_writable_bytes(std::span(&stored, 1))));
  if ((big_endian ? __builtin_bswap32(stored) : stored) != masked_crc(checksum.value)) {
    return damaged("the lengths of the strings fail their checksum");
  }
  add_integer(checksum, stored, false);
  TW_TRY(shard.read(position + length_checksum_size, {table.chars, table.used()}));
  checksum.add(table.bytes());
  if (masked_crc(checksum.value) != entry.masked_crc) return damaged("it fails its checksum");
  claim.finish(table.bytes(), table.offsets);
  return tensor;
}

Result<std::uint32_t> write_values(const TensorView& tensor, Target target, bool big_endian,
                                   OutputFile& out) {
  Checksum checksum = Checksum::crc32c();
  if (tensor.dtype() == DType::string) {
    for (const std::string_view text : *tensor.strings()) {
      std::byte length[max_varint_size];
      TW_TRY(out.write({length, put_varint(length, text.size())}));
      add_integer(checksum, text.size(), big_endian);
    }
    const std::uint32_t of_lengths = masked_crc(checksum.value);
    const std::uint32_t stored = big_endian ? __builtin_bswap32(of_lengths) : of_lengths;
    add_integer(checksum, stored, false);
    checksum.add(tensor.bytes());
    TW_TRY(out.write(std::as_bytes(std::span(&stored, 1))));
    TW_TRY(out.write(tensor.bytes()));
    return masked_crc(checksum.value);
  }
  const std::size_t width = traits(target.dtype).alignment();
  std::vector<std::byte> swapped;
  const auto write = [&](Bytes bytes) -> Status {
    // Each block is summed and written while it is in the cache.
    while (!bytes.empty()) {
      Bytes block = bytes.first(std::min<std::size_t>(bytes.size(), 512 << 10));
      bytes = bytes.subspan(block.size());
      if (big_endian && width > 1) {
        swapped.resize(block.size());
        swap_byte_order(width, block.data(), block.size(), swapped.data());
        block = swapped;
      }
      checksum.add(block);
      TW_TRY(out.write(block));
    }
    return {};
  };
  TW_TRY(write_elements(tensor, {target.dtype}, write, target.out_of_range));
  return masked_crc(checksum.value);
}

Result<Shape> sizes_of(const Slice& slice, const Shape& whole) {
  Shape sizes;
  for (std::size_t axis = 0; axis < whole.rank() && slice.starts.rank() == whole.rank(); ++axis) {
    const std::int64_t start = slice.starts[axis];
    const std::int64_t length = slice.lengths[axis] == -1 ? whole[axis] : slice.lengths[axis];
    if (start < 0 || length < 0 || length > whole[axis] - start) break;
    sizes.push_back(length);
  }
  if (sizes.rank() == whole.rank() && slice.starts.rank() == whole.rank()) return sizes;
  return fail(ErrorCode::invalid_tensor, 0, "expected slices inside shape ", whole,
              ", found one of ", slice.lengths, " at ", slice.starts);
}

// Comparing each pair would take quadratic time. Instead, stretch each axis at random: only an
// exact cover then has volumes that add up to the whole, but for a chance of about 2^-53.
bool cover_exactly(std::span<const Slice> slices, const Shape& whole) {
  std::random_device device;
  std::vector<std::uint64_t> seeds(whole.rank());
  for (std::uint64_t& seed : seeds) seed = std::uint64_t{device()} << 32 | device();
  const auto volume = [&](const Shape& starts, const Shape& sizes) {
    std::uint64_t product = 1;
    for (std::size_t axis = 0; axis < seeds.size(); ++axis) {
      const std::uint64_t low = scrambled(seeds[axis], starts[axis]);
      const std::uint64_t high = scrambled(seeds[axis], starts[axis] + sizes[axis]);
      product = times(product, high + cover_prime - low);
    }
    return product;
  };
  std::uint64_t sum = 0;
  for (const Slice& slice : slices) sum = (sum + volume(slice.starts, slice.lengths)) % cover_prime;
  return sum == volume(std::vector<std::int64_t>(whole.rank()), whole);
}

}  // namespace tensorwire::detail::formats::checkpoint
