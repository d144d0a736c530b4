#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "codec/elements/checksum.h"
#include "support/wire.h"
#include "tensorwire/named_tensors.h"

// Writes checkpoints without the library, so that they can be odd or damaged.
namespace tensorwire::test {

inline std::string masked_checksum(Bytes bytes) {
  detail::codec::Checksum sum = detail::codec::Checksum::crc32c();
  sum.add(bytes);
  return raw<std::uint32_t>({detail::codec::masked_crc(sum.value)});
}

inline std::string table_block(const std::map<std::string, std::string>& rows) {
  std::string block;
  for (const auto& [key, value] : rows) {
    block.append(varint(0))
        .append(varint(key.size()))
        .append(varint(value.size()))
        .append(key)
        .append(value);
  }
  return block + raw<std::uint32_t>({0, 1});
}

/// An index of one block, whose checksums are right whatever that holds.
inline std::string checkpoint_index(const std::string& block, bool is_snappy = false) {
  std::string file;
  const auto add = [&](const std::string& content, char type) {
    const std::string handle = varint(file.size()) + varint(content.size());
    const std::string typed = content + type;
    file += typed + masked_checksum(std::as_bytes(std::span(typed)));
    return handle;
  };
  const std::string data = add(block, is_snappy ? 1 : 0);
  std::string footer = add(table_block({}), 0);
  footer += add(table_block({{"\xff", data}}), 0);
  footer.resize(40);
  return file + footer + raw<std::uint64_t>({0xdb4775248b80fb57});
}

inline std::string bundle_header() {
  return number_field(1, 1) + bytes_field(3, number_field(1, 1));
}

/// Of float32, at `offset` in the only shard.
inline std::string bundle_entry(const Shape& shape, std::size_t offset,
                                const std::string& checksum) {
  std::string dims;
  for (const std::int64_t size : shape) dims += bytes_field(2, number_field(1, size));
  return number_field(1, 1) + bytes_field(2, dims) +
         number_field(4, static_cast<std::int64_t>(offset)) +
         number_field(5, static_cast<std::int64_t>(4 * shape.element_count())) + tag(6, 5) +
         checksum;
}

/// The tensors must be float32.
inline void write_checkpoint(const std::string& prefix, const NamedTensors& tensors) {
  std::ofstream data(prefix + ".data-00000-of-00001", std::ios::binary);
  std::map<std::string, std::string> rows{{"", bundle_header()}};
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const Bytes bytes = tensor.bytes();
    rows[name] = bundle_entry(tensor.shape(), offset, masked_checksum(bytes));
    data.write(reinterpret_cast<const char*>(bytes.data()),
               static_cast<std::streamsize>(bytes.size()));
    offset += bytes.size();
  }
  std::ofstream(prefix + ".index", std::ios::binary) << checkpoint_index(table_block(rows));
}

}  // namespace tensorwire::test
