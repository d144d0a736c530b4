#include "formats/checkpoint/table.h"

#include <snappy.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "codec/elements/checksum.h"
#include "codec/wire/writer.h"
#include "core/memory.h"
#include "core/text.h"
#include "formats/checkpoint/format.h"

namespace tensorwire::detail::formats::checkpoint {
namespace {

constexpr std::size_t footer_size = 48;
constexpr std::size_t block_trailer_size = 5;  // the type, and a checksum

template <class... Pieces>
Error damaged_index(std::size_t offset, const Pieces&... pieces) {
  return fail(ErrorCode::malformed, offset, "the checkpoint's index is damaged: ", pieces...);
}

std::uint32_t fixed32_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t value = 0;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

struct BlockHandle {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  bool read(Reader& in) { return in.read_varint(offset) && in.read_varint(size); }
};

Result<std::string> uncompressed(const std::string& block, std::size_t offset) {
  constexpr std::size_t best_compression = 22;  // three bytes copy at most 64
  std::size_t size = 0;
  std::string plain;
  if (snappy::GetUncompressedLength(block.data(), block.size(), &size) &&
      size / best_compression <= block.size() && size <= max_message_size &&
      snappy::Uncompress(block.data(), block.size(), &plain)) {
    return plain;
  }
  return damaged_index(offset, "a Snappy block does not decompress");
}

Result<std::string> read_block(const ByteSource& file, BlockHandle handle) {
  const std::size_t end = saturating_add(handle.offset, handle.size);
  if (handle.size > max_message_size ||
      saturating_add(end, block_trailer_size) > file.size() - footer_size) {
    return damaged_index(0, "a block of ", handle.size, " bytes at ", handle.offset,
                         " does not fit the file");
  }
  auto block = file.read_string(handle.offset, handle.size + block_trailer_size);
  TW_TRY(block);
  Checksum checksum = Checksum::crc32c();
  checksum.add(bytes_of(*block).first(handle.size + 1));
  if (masked_crc(checksum.value) != fixed32_at(*block, handle.size + 1)) {
    return damaged_index(handle.offset, "a block fails its checksum");
  }
  const auto type = static_cast<std::uint8_t>((*block)[handle.size]);
  block->resize(handle.size);
  if (type == 0) return block;
  if (type == 1) return uncompressed(*block, handle.offset);
  return fail(ErrorCode::unsupported, end,
              "expected plain or Snappy blocks in the checkpoint's index, found compression type ",
              type);
}

// Rows are read from the first on, so the restart points are not needed.
Status for_each_block_row(const ByteSource& file, BlockHandle handle, const VisitRow& visit) {
  const auto block = read_block(file, handle);
  TW_TRY(block);
  const std::size_t size = block->size();
  const std::size_t restarts_size =
      size < 4 ? 4 : (std::size_t{fixed32_at(*block, size - 4)} + 1) * 4;
  if (restarts_size > size) return damaged_index(handle.offset, "a block is cut short");

  std::string key;
  for (Reader in(bytes_of(*block).first(size - restarts_size)); !in.empty();) {
    std::uint64_t shared = 0;
    std::uint64_t added = 0;
    std::uint64_t value_size = 0;
    if (!in.read_varint(shared) || !in.read_varint(added) || !in.read_varint(value_size) ||
        shared > key.size() || saturating_add(added, value_size) > in.size()) {
      return damaged_index(handle.offset, "a row does not fit its block");
    }
    key.resize(shared);
    in.take(added).append_to(key);
    TW_TRY(visit(key, in.take(value_size).buffered()));
  }
  return {};
}

void append_fixed32(std::string& out, std::size_t value) {
  const auto narrow = static_cast<std::uint32_t>(value);
  out.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

void append_varints(std::string& out, std::initializer_list<std::size_t> values) {
  for (const std::size_t value : values) {
    std::byte bytes[max_varint_size];
    out += as_chars({bytes, put_varint(bytes, value)});
  }
}

// A restart is a row that shares no part of its key with the one before, so that a search can
// begin there.
class BlockWriter {
 public:
  explicit BlockWriter(std::size_t restart_interval) : interval_(restart_interval) {}

  std::size_t size() const { return rows_.size(); }

  void add(const std::string& key, std::string_view value) {
    const bool restarts = count_ % interval_ == 0;
    if (restarts && count_ != 0) append_fixed32(restarts_, rows_.size());
    const auto shared =
        restarts ? 0 : static_cast<std::size_t>(std::ranges::mismatch(key, key_).in1 - key.begin());
    append_varints(rows_, {shared, key.size() - shared, value.size()});
    rows_.append(key, shared).append(value);
    key_ = key;
    ++count_;
  }

  /// Appends the block to the table, starts another, and gives the handle.
  std::string finish(std::string& table) {
    const std::size_t offset = table.size();
    table.append(rows_).append(restarts_);
    append_fixed32(table, restarts_.size() / 4);
    std::string handle;
    append_varints(handle, {offset, table.size() - offset});
    table += '\0';
    Checksum checksum = Checksum::crc32c();
    checksum.add(bytes_of(table).subspan(offset));
    append_fixed32(table, masked_crc(checksum.value));
    *this = BlockWriter(interval_);
    return handle;
  }

 private:
  std::size_t interval_;
  std::size_t count_ = 0;
  std::string rows_;
  std::string restarts_ = std::string(4, '\0');
  std::string key_;
};

}  // namespace

std::string table_of(const std::map<std::string, std::string>& rows) {
  constexpr std::size_t block_size = std::size_t{256} << 10;
  std::string table;
  BlockWriter block(16);
  BlockWriter list(1);
  std::size_t left = rows.size();
  for (const auto& [key, value] : rows) {
    block.add(key, value);
    if (--left == 0 || block.size() >= block_size) list.add(key, block.finish(table));
  }
  std::string footer = block.finish(table);  // an empty block, where LevelDB lists its filters
  footer += list.finish(table);
  footer.resize(footer_size - CheckpointFormat::table_magic.size());
  return table.append(footer).append(CheckpointFormat::table_magic);
}

Status for_each_row(const ByteSource& file, Allowance& allowance, const VisitRow& visit) {
  if (file.size() < footer_size) {
    return damaged_index(0, "it has ", file.size(), " bytes, fewer than its footer takes");
  }
  const std::size_t footer_offset = file.size() - footer_size;
  const auto footer = file.read_string(footer_offset, footer_size);
  TW_TRY(footer);
  Reader handles(bytes_of(*footer));
  BlockHandle unused;
  BlockHandle list;
  if (!footer->ends_with(CheckpointFormat::table_magic) || !unused.read(handles) ||
      !list.read(handles)) {
    return damaged_index(footer_offset, "it does not end in a table's footer and magic number");
  }

  std::size_t blocks_end = 0;
  std::optional<std::string> last_key;
  return for_each_block_row(file, list, [&](std::string_view /*separator*/, Bytes value) -> Status {
    Reader in(value);
    BlockHandle block;
    if (!block.read(in) || block.offset < blocks_end) {
      return damaged_index(list.offset, "its blocks are out of order");
    }
    blocks_end = saturating_add(block.offset, block.size + block_trailer_size);
    return for_each_block_row(file, block, [&](std::string_view key, Bytes row) -> Status {
      if (last_key && key <= *last_key)
        return damaged_index(block.offset, "its keys are out of order");
      TW_TRY(allowance.take_text(key.size(), block.offset));
      last_key = key;
      return visit(key, row);
    });
  });
}

}  // namespace tensorwire::detail::formats::checkpoint
