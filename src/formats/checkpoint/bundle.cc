#include "formats/checkpoint/bundle.h"

#include <cstdio>

#include "codec/wire/field.h"
#include "core/tensor_access.h"
#include "formats/checkpoint/table.h"
#include "formats/many_tensors.h"

namespace tensorwire::detail::formats::checkpoint {
namespace {

constexpr int bundle_depth = 16;

// The last value of a varint field, as protobuf takes it.
Result<std::int64_t> number_in(const Reader& message, std::uint32_t number,
                               std::int64_t absent = 0) {
  TW_TRY(for_each_field(message, bundle_depth, [&](const Field& field) {
    if (field.is(number, WireType::varint)) absent = static_cast<std::int64_t>(field.varint);
    return Status();
  }));
  return absent;
}

// One too many is enough for the check to refuse the shape.
Status add_size(Shape& shape, const Result<std::int64_t>& size) {
  TW_TRY(size);
  if (shape.rank() <= max_rank) shape.push_back(*size);
  return {};
}

Status check_version(const Reader& version) {
  constexpr std::int32_t ours = 1;
  const auto refuse = [&](const auto&... why) {
    return fail(ErrorCode::unsupported, 0, "the checkpoint ", why..., "; we read version ", ours);
  };
  return for_each_field(version, bundle_depth, [&](const Field& field) -> Status {
    const auto number = static_cast<std::int32_t>(field.varint);
    if (field.is(1, WireType::varint) && number < 0) return refuse("is of version ", number);
    if (field.is(2, WireType::varint) && number > ours) {
      return refuse("asks for a reader of version ", number);
    }
    std::uint64_t barred = 0;
    for (Reader list = field.value; field.number == 3 && list.read_varint(barred);) {
      if (static_cast<std::int32_t>(barred) == ours) return refuse("bars readers of its version");
    }
    return {};
  });
}

Status read_bundle_header(Bytes row, Index& index) {
  if (as_chars(row).starts_with('\n')) {
    return fail(ErrorCode::unsupported, 0,
                "it is a V1 TensorFlow checkpoint; restore it with tf.compat.v1.train.Saver, and "
                "save it again, which writes V2");
  }
  const Reader header(row);
  const auto shards = number_in(header, 1);
  TW_TRY(shards);
  const auto byte_order = number_in(header, 2);
  TW_TRY(byte_order);
  index.shard_count = static_cast<std::uint32_t>(*shards);
  index.big_endian = *byte_order == 1;
  if (*byte_order != 0 && *byte_order != 1) {
    return fail(ErrorCode::unsupported, 0, "the checkpoint has the unknown byte order ",
                *byte_order);
  }
  return for_each_value(header, 3, check_version);
}

// In the fewest bytes n that hold it in 7n bits: big-endian, with the top n bits inverted. So keys
// sort as their numbers do: -1 is 7f, 3 is 83, and 64 is c0 40.
void append_ordered(std::string& key, std::int64_t number) {
  const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
  std::size_t size = 1;
  while (size < 10 && magnitude >> (7 * size - 1) != 0) ++size;
  const std::size_t start = key.size();
  for (std::size_t i = size; i-- > 0;)
    key += static_cast<char>(number >> std::min<std::size_t>(8 * i, 63));
  for (std::size_t bit = 0; bit < size; ++bit) {
    key[start + bit / 8] = static_cast<char>(key[start + bit / 8] ^ 0x80 >> bit % 8);
  }
}

}  // namespace

Status read_entry_row(Bytes row, Entry& entry) {
  return for_each_field(Reader(row), bundle_depth, [&](const Field& field) -> Status {
    if (field.is(1, WireType::varint))
      entry.dtype_number = static_cast<std::uint32_t>(field.varint);
    if (field.is(3, WireType::varint)) entry.shard = field.varint;
    if (field.is(4, WireType::varint)) entry.offset = field.varint;
    if (field.is(5, WireType::varint)) entry.size = field.varint;
    if (field.is(6, WireType::fixed32)) {
      field.value.copy_to(reinterpret_cast<std::byte*>(&entry.masked_crc));
    }
    if (field.is(7, WireType::bytes)) {
      entry.slices += as_chars(row.first(field.value.end_offset()).subspan(field.offset));
    }
    if (!field.is(2, WireType::bytes)) return {};
    return for_each_value(field.value, 2, [&](const Reader& dim) {
      return add_size(entry.shape, number_in(dim, 1));
    });
  });
}

std::string Index::shard_suffix(std::uint64_t shard) const {
  char suffix[64];
  std::snprintf(suffix, sizeof suffix, ".data-%05llu-of-%05llu",
                static_cast<unsigned long long>(shard),
                static_cast<unsigned long long>(shard_count));
  return suffix;
}

Result<Index> read_index(const ByteSource& file, const Limits& limits) {
  Index index;
  Allowance allowance(limits, file.size());
  bool has_header = false;
  const Error no_header = fail(ErrorCode::malformed, 0, "the checkpoint's index has no header");
  TW_TRY(for_each_row(file, allowance, [&](std::string_view key, Bytes row) -> Status {
    if (key.empty()) return has_header = true, read_bundle_header(row, index);
    if (!has_header) return no_header;
    TW_TRY(allowance.take_tensor());
    Entry& entry = key[0] == '\0' ? index.pieces[std::string(key)]
                                  : index.tensors.emplace_back(key, Entry()).second;
    Status read = read_entry_row(row, entry);
    if (read) return {};
    return about_tensor(key, {read.error().code, 0, read.error().message});
  }));
  if (!has_header) return no_header;
  return index;
}

Status for_each_slice(const Entry& entry, const std::function<Status(const Slice&)>& visit) {
  return for_each_value(Reader(bytes_of(entry.slices)), 7, [&](const Reader& message) -> Status {
    Slice slice;
    TW_TRY(for_each_value(message, 1, [&](const Reader& extent) -> Status {
      TW_TRY(add_size(slice.starts, number_in(extent, 1)));
      return add_size(slice.lengths, number_in(extent, 2, -1));
    }));
    return visit(slice);
  });
}

std::string piece_key(std::string_view tensor_key, const Slice& slice) {
  std::string key(1, '\0');
  for (const char byte : tensor_key) {
    key += byte;
    if (byte == '\0' || byte == '\xff') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1'};
  // The rank is its own length in bytes, and then those.
  const std::size_t rank = slice.starts.rank();
  key += rank == 0 ? std::string(1, '\0') : std::string{'\1', static_cast<char>(rank)};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    append_ordered(key, slice.starts[axis]);
    append_ordered(key, slice.lengths[axis]);
  }
  return key;
}

Result<std::map<std::string, std::string, std::less<>>> variable_names(Bytes object_graph) {
  std::map<std::string, std::string, std::less<>> names;
  Reader graph;
  TW_TRY(graph.open({&object_graph, 1}));
  TW_TRY(for_each_value(graph, 1, [&](const Reader& node) {
    return for_each_value(node, 2, [&](const Reader& attribute) -> Status {
      std::string name;
      std::string key;
      TW_TRY(for_each_field(attribute, bundle_depth, [&](const Field& field) {
        if (field.is(2, WireType::bytes)) name = field.value.to_string();
        if (field.is(3, WireType::bytes)) key = field.value.to_string();
        return Status();
      }));
      if (!name.empty()) names.try_emplace(std::move(key), std::move(name));
      return {};
    });
  }));
  return names;
}

}  // namespace tensorwire::detail::formats::checkpoint
